sample_models = static_library('sample_models', 'sample.c', dependencies: test_dep)
foreach name, suites : {'file': [], 'predict': ['threads']}
  program = executable('test_' + name, 'test_@0@.c'.format(name),
    link_with: sample_models,
    dependencies: test_dep,
  )
  test('model/' + name, program, suite: suites)
endforeach

test('model/memory', executable('test_memory', 'test_memory.c',
  link_with: sample_models,
  dependencies: [test_dep, allocations_dep],
))
