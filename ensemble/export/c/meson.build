sources += files(
  'c.c',
  'derived.c',
  'encoder.c',
  'ensemble.c',
  'forest.c',
  'images.c',
  'layers.c',
  'literals.c',
)
