foreach name : ['golden_cases']
  test(name, executable('test_' + name, 'test_' + name + '.c', 'golden.c', dependencies: task_dep))
endforeach
