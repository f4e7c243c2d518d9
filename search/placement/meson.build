sources += files(
  'bundles.c',
  'importance.c',
  'placement.c',
  'round.c',
  'slice.c',
  'stage.c',
)

subdir('ranks')
