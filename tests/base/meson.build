test('base', executable('test_base', 'test_base.c', dependencies: test_dep), suite: 'threads')
