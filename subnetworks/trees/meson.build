sources += files(
  'bins.c',
  'derivatives.c',
  'forest.c',
  'grower.c',
  'histogram.c',
  'monotone.c',
  'predict.c',
  'statistics.c',
  'tree_learner.c',
)
