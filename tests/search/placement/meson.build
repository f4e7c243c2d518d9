cluster_env = stand_in_env
cluster_env.set('ADANET', adanet_exe.full_path())
cluster_env.set('LIBRARY', libadanet.full_path())
cluster_env.set('PYTHONPATH', meson.project_source_root() / 'tests/cli')

# It is skipped, with the reason, where MPI is missing.
test('cluster',
  cli_python.found() ? cli_python : find_program('sh'),
  args: cli_python.found() ? ['-B', files('test_cluster.py')] : ['-c', 'exit 77'],
  env: cluster_env,
  depends: [adanet_exe, built_modules, stand_in_module],
  suite: 'cluster',
  priority: 1, # it mostly waits
  timeout: 180,
)
