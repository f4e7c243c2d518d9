test('api/table', executable('test_table', 'test_table.c', dependencies: test_dep))
test('api/arrow', executable('test_arrow', 'test_arrow.c', 'arrays.c', dependencies: test_dep))
test('api/in_memory',
  executable('test_in_memory', 'test_in_memory.c', 'arrays.c',
    dependencies: [test_dep, allocations_dep],
  ),
)
