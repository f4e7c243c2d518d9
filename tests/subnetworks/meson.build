test('specs', executable('test_specs', 'test_specs.c', dependencies: test_dep))
