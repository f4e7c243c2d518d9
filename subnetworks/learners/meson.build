sources += files(
  'binding.c',
  'learner.c',
  'network.c',
  'replicated.c',
  'single.c',
  'split/layer_split.c',
  'split/route.c',
  'trees.c',
)
