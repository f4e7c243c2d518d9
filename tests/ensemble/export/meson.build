test('export/files',
  executable('test_files', 'test_files.c', link_with: sample_models, dependencies: test_dep),
)

write_samples = executable('write_samples', 'write_samples.c', layer_samples,
  link_with: sample_models,
  dependencies: test_dep,
)
foreach name : ['agreement', 'spellings']
  test('export' / name, find_program('env'),
    args: ['python3', '-B', files('test_' + name + '.py'), adanet_exe, write_samples, cc.cmd_array()],
    suite: 'tools',
    timeout: 180,
  )
endforeach

test('export/window', find_program('env'),
  args: ['python3', '-B', files('test_window.py'), adanet_exe, cc.cmd_array()],
  suite: 'tools',
)
