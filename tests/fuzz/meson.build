fuzz_targets = files('targets.c', 'model.c', 'config.c', 'tokens.c')
test('fuzz_replay', executable('fuzz_replay', 'replay.c', fuzz_targets, dependencies: test_dep))

# The fuzzers themselves exist only in a build set up for them: see docs/data.md.
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  foreach target : ['delimited', 'tfrecord', 'libsvm', 'arff', 'array', 'image', 'cell', 'tokens', 'model', 'config']
    executable('fuzz_' + target, 'entry.c', fuzz_targets,
      c_args: '-DFUZZ_TARGET=fuzz_' + target,
      link_args: '-fsanitize=fuzzer',
      dependencies: core_dep,
    )
  endforeach
endif
