mpi = dependency('mpi', language: 'c', required: get_option('mpi'), include_type: 'system')
if mpi.found()
  modules += {'mpi': declare_dependency(
    link_whole: static_library('mpi_module', 'module.c',
      include_directories: root,
      dependencies: mpi,
      gnu_symbol_visibility: 'hidden',
      pic: true,
    ),
    link_with: core,
    dependencies: mpi,
  )}
endif
