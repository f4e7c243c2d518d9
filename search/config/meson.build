sources += files(
  'config.c',
  'origin.c',
  'overruled.c',
  'table_defaults.c',
)
