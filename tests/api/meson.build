test('api/table', executable('test_table', 'test_table.c', dependencies: test_dep))
test('api/arrow', executable('test_arrow', 'test_arrow.c', 'arrays.c', dependencies: test_dep))
