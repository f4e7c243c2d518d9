test('base', executable('test_base', 'test_base.c', dependencies: test_dep), suite: 'threads')
test('csv', executable('test_csv', 'test_csv.c', dependencies: test_dep))
test('cgroup', executable('test_cgroup', 'test_cgroup.c', dependencies: test_dep))
