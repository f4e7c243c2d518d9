task_dep = declare_dependency(
  link_with: static_library('test_task', 'task.c', dependencies: test_dep),
  dependencies: test_dep,
)

foreach name : ['objective', 'metrics', 'decisions']
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: task_dep))
endforeach
