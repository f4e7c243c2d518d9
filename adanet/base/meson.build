# The command compiles these in as well.
shared_with_command = files(
  'error.c', 'files.c', 'json.c', 'memory.c', 'text.c',
  'json/parse.c', 'json/path.c', 'system/cgroup.c', 'system/locale.c',
)
sources += shared_with_command
sources += files(
  'fields.c', 'random.c',
  'storage/hash.c', 'storage/output.c', 'storage/sealed_file.c',
  'system/halt.c', 'system/module.c', 'system/pool.c',
)

# Only relative places are compiled in, so that an installed tree can be moved.
fs = import('fs')
relative_path = [find_program('realpath'), '--canonicalize-missing', '--no-symlinks', '--relative-to']
bindir = get_option('prefix') / get_option('bindir')
libdir = get_option('prefix') / get_option('libdir')
bindir_to_libdir = run_command(relative_path, bindir, libdir, check: true).stdout().strip()
plugin_subdir = 'adanet/plugins'

layout = configuration_data()
layout.set_quoted('PLUGIN_SUBDIR', plugin_subdir)
layout.set_quoted('BINDIR_NAME', fs.name(bindir))
layout.set_quoted('BINDIR_TO_LIBDIR', bindir_to_libdir)
configure_file(output: 'layout.h', configuration: layout)
