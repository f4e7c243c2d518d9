sources += files(
  'cache.c',
  'sample.c',
  'score.c',
  'shrink.c',
  'slices.c',
)
