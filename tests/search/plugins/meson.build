plugins = []
foreach name, recipe : {
  'minimal': {'sources': '../../../examples/plugins/minimal.c'},
  'evolution': {'sources': '../../../examples/plugins/evolution.c'},
  'residual': {'sources': '../../../examples/plugins/residual.c'},
  'simple_dnn': {'sources': ['simple_dnn_plugin.c', '../../../subnetworks/generators/simple_dnn.c']},
  'faulty': {'sources': 'faulty.c'},
  'no_entry': {'sources': 'faulty.c', 'args': '-DNO_ENTRY'},
  'newer_abi': {'sources': 'faulty.c', 'args': '-DNEWER_ABI'},
}
  plugins += shared_module(name, recipe['sources'],
    c_args: recipe.get('args', []),
    name_prefix: '',
    include_directories: root,
    dependencies: libm,
  )
endforeach

harness = static_library('plugin_harness', 'harness.c', dependencies: test_dep)
foreach name : ['host', 'generators', 'search']
  program = executable('test_' + name, 'test_@0@.c'.format(name),
    c_args: '-DPLUGIN_DIR="@0@"'.format(meson.current_build_dir()),
    link_with: harness,
    dependencies: test_dep,
  )
  test('plugins/' + name, program, depends: plugins)
endforeach

# A stranger's compiler command would lack a sanitizer's flags.
if not sanitized
  test('plugins/install', find_program('install.sh'),
    args: meson.project_build_root(),
    depends: [adanet_exe, libadanet, libadanet_static],
    suite: 'tools',
    timeout: 120,
  )
endif
