sources += files(
  'call.c',
  'generator.c',
  'host.c',
  'proposals.c',
  'values.c',
)

subdir('view')
