foreach name : ['ensembler', 'solver']
  test('mixture' / name, executable('test_' + name, 'test_' + name + '.c', dependencies: task_dep))
endforeach
