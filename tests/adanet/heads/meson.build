task_dep = declare_dependency(
  link_with: static_library('toy_task', 'toy_task.c', dependencies: test_dep),
  dependencies: test_dep,
)

foreach name : ['test_objective', 'test_values', 'metrics/test_metrics', 'metrics/test_thresholds']
  test('heads' / name.replace('test_', ''),
    executable(name.underscorify(), name + '.c', dependencies: task_dep),
  )
endforeach
