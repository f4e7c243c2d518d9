test('fuzz_replay', executable('fuzz_replay', 'replay.c', 'targets.c', 'model.c', dependencies: test_dep))

# The fuzzers themselves exist only in a build set up for them: see docs/data.md.
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  foreach target : ['delimited', 'tfrecord', 'libsvm', 'arff', 'cell', 'model']
    executable('fuzz_' + target, 'entry.c', 'targets.c', 'model.c',
      c_args: '-DFUZZ_TARGET=fuzz_' + target,
      link_args: '-fsanitize=fuzzer',
      dependencies: core_dep,
    )
  endforeach
endif
