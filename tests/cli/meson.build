cli_python = find_program('python3', required: false)
foreach topic : ['usage', 'search', 'aims', 'leaderboard', 'show', 'terminal', 'predict', 'export',
                 'plugin', 'examples', 'manual', 'process', 'outputs', 'privacy',
                 'weights', 'uncertainty', 'copies', 'time', 'forecast', 'explain', 'compare',
                 'decisions', 'thinning']
  test('cli_' + topic,
    cli_python.found() ? cli_python : find_program('sh'),
    args: cli_python.found() ? ['-B', files('test_@0@.py'.format(topic))] : ['-c', 'exit 77'],
    env: {'ADANET': adanet_exe.full_path(), 'CC': ' '.join(cc.cmd_array())},
    depends: adanet_exe,
    suite: 'cli',
    timeout: 120,
  )
endforeach
