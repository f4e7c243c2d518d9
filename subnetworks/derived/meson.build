sources += files(
  'contenders.c',
  'derived.c',
  'evidence.c',
  'fit.c',
  'formula.c',
  'screen.c',
  'sketches.c',
)
