foreach name : ['cgroup', 'csv', 'fields', 'files', 'hash', 'json', 'memory', 'pool', 'random']
  test('base/' + name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: test_dep),
    suite: name == 'pool' ? ['threads'] : [],
  )
endforeach
