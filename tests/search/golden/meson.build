foreach name : ['golden_cases', 'golden_searches']
  test(name, executable('test_' + name, 'test_' + name + '.c', 'golden.c', dependencies: task_dep))
endforeach
