support = static_library('test_support', 'support/check.c', dependencies: [core_dep, cmocka])
test_dep = declare_dependency(
  link_with: support,
  dependencies: [core_dep, cmocka],
  compile_args: '-DSOURCE_DIR="@0@"'.format(meson.project_source_root()),
)
allocations_dep = declare_dependency(
  link_with: static_library('allocations', 'support/allocations.c', dependencies: core_dep),
  link_args: '-Wl,--wrap=posix_memalign,--wrap=realloc,--wrap=malloc,--wrap=free',
)

subdir('gpu/stand_in')

foreach folder : ['adanet/base', 'adanet/data', 'fuzz', 'adanet/heads', 'adanet/compute', 'subnetworks', 'ensemble',
                  'results', 'search', 'cli', 'faults',
                  'fixtures', 'gpu', 'search/placement', 'api', 'images', 'python']
  subdir(folder)
endforeach
