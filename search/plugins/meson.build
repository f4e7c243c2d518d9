sources += files(
  'call.c',
  'generator.c',
  'host.c',
  'locate.c',
  'options.c',
  'proposals.c',
  'values.c',
)

subdir('view')
