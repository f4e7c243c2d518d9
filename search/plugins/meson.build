sources += files(
  'call.c',
  'generator.c',
  'host.c',
  'options.c',
  'proposals.c',
  'values.c',
)

subdir('view')
