sources += files('generator.c', 'host.c', 'locate.c', 'options.c', 'proposals.c', 'values.c')

# Only relative places are compiled in, so that an installed tree can be moved.
plugin_subdir = 'adanet/plugins'
bindir = get_option('prefix') / get_option('bindir')
libdir = get_option('prefix') / get_option('libdir')
bin_parts = bindir.split('/')
lib_parts = libdir.split('/')
climb = []
descend = []
foreach i : range(bin_parts.length() + lib_parts.length())
  if climb.length() + descend.length() > 0 or bin_parts.get(i, '') != lib_parts.get(i, '')
    climb += i < bin_parts.length() ? ['..'] : []
    descend += i < lib_parts.length() ? [lib_parts[i]] : []
  endif
endforeach
bindir_to_libdir = '/'.join(climb + descend + (bindir == libdir ? ['.'] : []))

layout = configuration_data()
layout.set_quoted('PLUGIN_SUBDIR', plugin_subdir)
layout.set_quoted('BINDIR_NAME', bin_parts[-1])
layout.set_quoted('BINDIR_TO_LIBDIR', bindir_to_libdir)
configure_file(output: 'layout.h', configuration: layout)
