test('api/table', executable('test_table', 'test_table.c', dependencies: test_dep))
