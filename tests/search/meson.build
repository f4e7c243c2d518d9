search_harness = static_library('search_harness', 'harness.c', dependencies: test_dep)
search_test_dep = declare_dependency(link_with: search_harness, dependencies: test_dep)

foreach name : ['config', 'selection', 'training', 'budgets', 'halting', 'locales', 'runs', 'honesty',
  'trends', 'forests']
  test('search ' + name,
    executable('test_' + name, 'test_@0@.c'.format(name), dependencies: search_test_dep),
    timeout: 300,
  )
endforeach
