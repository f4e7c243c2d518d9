fixture_dep = declare_dependency(
  link_with: static_library('results_fixture', 'fixture.c', dependencies: test_dep),
  dependencies: test_dep,
)

foreach folder, names : {'store': ['store', 'queries'], 'analysis': ['diagnostics']}
  foreach name : names
    test('results' / name,
      executable('test_' + name, folder / 'test_' + name + '.c', dependencies: fixture_dep))
  endforeach
endforeach

# Through env, so that it is the python3 on the path when the tests run, not when they were built.
make_run = executable('make_run', 'make_run.c', dependencies: fixture_dep)
foreach name : ['report', 'tensorboard']
  test('results' / name, find_program('env'),
    args: ['python3', '-B', files('@0@/test_@0@.py'.format(name)), adanet_exe, make_run],
    suite: 'tools',
    timeout: 300,
  )
endforeach
