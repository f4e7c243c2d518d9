# Both libraries are made of the core's objects, and show only adanet_* symbols.

sanitized = get_option('b_sanitize') != 'none'
exports = meson.current_source_dir() / 'exports.map'
libadanet = shared_library('adanet',
  link_whole: core,
  dependencies: dependencies,
  link_args: '-Wl,--version-script=' + exports,
  link_depends: exports,
  # Clang leaves a sanitizer's symbols for the program to define.
  override_options: sanitized ? ['b_lundef=false'] : [],
  version: meson.project_version(),
  soversion: 0,
  install: true,
)

# The command finds the library from its own place, wherever the tree is put.
adanet_dep = declare_dependency(
  link_with: libadanet,
  include_directories: root,
  link_args: '-Wl,-rpath,$ORIGIN' / bindir_to_libdir,
)

# Modules lie beside the library, which is where it looks for them.
built_modules = []
foreach name, module : modules
  built_modules += shared_module('adanet-' + name,
    dependencies: module,
    link_args: '-Wl,--version-script=' + exports,
    link_depends: exports,
    install: true,
  )
endforeach

# An archive cannot hide the symbols that its members share, so the members become one object first.
merged = custom_target('adanet_merged.o',
  input: core,
  output: 'adanet_merged.o',
  command: [
    cc.cmd_array(), '-r', '-nostdlib', '-o', '@OUTPUT@',
    get_option('b_lto') ? ['-flto'] : [],
    cc.get_id() == 'gcc' ? ['-flinker-output=nolto-rel'] : [],
    '-Wl,--whole-archive', '@INPUT@', '-Wl,--no-whole-archive',
  ],
)
sealed = custom_target('adanet.o',
  input: merged,
  output: 'adanet.o',
  command: [find_program('objcopy'), '--wildcard', '--keep-global-symbol=adanet_*',
            '--remove-section=.group', '@INPUT@', '@OUTPUT@'],
)
libadanet_static = static_library('adanet', sealed, install: true)

install_headers('../adanet/adanet.h', '../adanet/plugin.h', subdir: 'adanet')
install_emptydir(libdir / plugin_subdir)

required_packages = []
foreach needed : dependencies
  if needed.found() and needed.type_name() == 'pkgconfig'
    required_packages += needed.name()
  endif
endforeach

prefix = get_option('prefix')
pc = {
  'VERSION': meson.project_version(),
  'PLUGIN_SUBDIR': plugin_subdir,
  'REQUIRES_PRIVATE': ', '.join(required_packages),
  # Outside the system's folders, a program would otherwise link and then not start.
  'RUN_PATH': prefix == '/usr' ? '' : '-Wl,-rpath,${libdir}',
}
foreach key, ends : {
  'PREFIX': [libdir / 'pkgconfig', prefix],
  'INCLUDEDIR': [prefix, prefix / get_option('includedir')],
  'LIBDIR': [prefix, libdir],
}
  pc += {key: run_command(relative_path, ends, check: true).stdout().strip()}
endforeach
configure_file(input: 'adanet.pc.in', output: 'adanet.pc', configuration: pc,
  install_dir: libdir / 'pkgconfig',
)
