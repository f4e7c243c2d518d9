sources += files(
  'database.c',
  'format.c',
  'queries.c',
  'reader.c',
  'records.c',
  'run_files.c',
  'store.c',
)
