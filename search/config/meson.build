sources += files(
  'config.c',
  'directions.c',
  'origin.c',
  'overruled.c',
  'table_defaults.c',
)
