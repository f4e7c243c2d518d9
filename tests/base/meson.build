test('base', executable('test_base', 'test_base.c', dependencies: test_dep), suite: 'threads')
test('cgroup', executable('test_cgroup', 'test_cgroup.c', dependencies: test_dep))
