sources += files(
  'bundles.c',
  'importance.c',
  'open.c',
  'round.c',
  'slice.c',
  'worker.c',
)

subdir('ranks')
