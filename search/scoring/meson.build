sources += files(
  'backtest.c',
  'cache.c',
  'combine.c',
  'sample.c',
  'score.c',
  'shrink.c',
  'slices.c',
)
