foreach name : ['conformance', 'estimators', 'forecaster', 'explain', 'tables', 'text', 'page']
  test('python' / name, find_program('env'),
    args: ['python3', '-B', files('test_' + name + '.py')],
    env: {
      'PYTHONPATH': meson.project_source_root() / 'python',
      'ADANET_LIBRARY': libadanet.full_path(),
      'ADANET': adanet_exe.full_path(),
      'CC': ' '.join(cc.cmd_array()),
    },
    depends: [adanet_exe, built_modules],
    suite: 'tools',
    timeout: 300,
  )
endforeach
