aftermath_dep = declare_dependency(
  link_with: static_library('aftermath', 'aftermath.c', dependencies: search_test_dep),
  dependencies: search_test_dep,
)

# These tests fork and rewrite files thousands of times: in memory, and without idle threads.
faults_env = {'OPENBLAS_NUM_THREADS': '1'}
if import('fs').is_dir('/dev/shm')
  faults_env += {'TMPDIR': '/dev/shm'}
endif

test('faults/allocations',
  executable('test_allocations', 'test_allocations.c', 'snapshot.c',
    c_args: '-DSANITIZED=@0@'.format(sanitized.to_int()),
    dependencies: [aftermath_dep, allocations_dep],
  ),
  env: faults_env,
  priority: 1,
  timeout: 300,
)
test('faults/writes',
  executable('test_writes', 'test_writes.c', 'disk.c', dependencies: aftermath_dep),
  env: faults_env,
  timeout: 300,
)
foreach name, suites : {'run_folder': [], 'threads': ['threads']}
  test('faults/' + name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: aftermath_dep),
    env: faults_env,
    suite: suites,
    timeout: 120,
  )
endforeach
