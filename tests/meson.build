support = static_library('test_support', 'support/check.c', dependencies: [core_dep, cmocka])
test_dep = declare_dependency(
  link_with: support,
  dependencies: [core_dep, cmocka],
  compile_args: '-DSOURCE_DIR="@0@"'.format(meson.project_source_root()),
)

subdir('gpu/stand_in')

foreach folder : ['base', 'data', 'fuzz', 'heads', 'compute', 'plan', 'subnetworks', 'mixture',
                  'model', 'export', 'results', 'plugins', 'search', 'golden', 'cli', 'gpu']
  subdir(folder)
endforeach
