group_dep = declare_dependency(
  link_with: static_library('gpu_support', 'group.c', 'short_training.c', dependencies: test_dep),
  dependencies: [plan_test_dep, search_test_dep],
)

test('gpu', executable('test_gpu', 'test_gpu.c', dependencies: group_dep),
  env: stand_in_env, depends: stand_in_module, suite: 'gpu', timeout: 120)

test('gpu placement', executable('test_placement', 'test_placement.c', dependencies: group_dep),
  env: stand_in_env, depends: stand_in_module, suite: 'gpu', timeout: 120)

foreach name : ['stand_in', 'module', 'failures']
  test('gpu ' + name, executable('test_' + name, 'test_@0@.c'.format(name),
    c_args: '-DSTAND_IN_DIR="@0@"'.format(meson.current_build_dir() / 'stand_in'),
    include_directories: stand_in_includes,
    link_with: stand_in_module,
    dependencies: group_dep,
  ))
endforeach
