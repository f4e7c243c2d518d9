test('images', find_program('env'),
  args: ['python3', '-B', files('test_images.py')],
  env: {
    'ADANET': adanet_exe.full_path(),
    'CC': ' '.join(cc.cmd_array()),
    'PYTHONPATH': meson.project_source_root() / 'tests/cli',
  },
  depends: adanet_exe,
  suite: 'tools',
  timeout: 180,
)
