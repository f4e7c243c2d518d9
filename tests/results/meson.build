fixture = static_library('results_fixture', 'fixture.c', dependencies: test_dep)

foreach name : ['store', 'queries']
  test('results_' + name,
    executable('test_' + name, 'test_@0@.c'.format(name), link_with: fixture, dependencies: test_dep))
endforeach
