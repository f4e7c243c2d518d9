sources += files(
  'bins.c',
  'forest.c',
  'growth/derivatives.c',
  'growth/grower.c',
  'growth/histogram.c',
  'growth/monotone.c',
  'predict.c',
  'statistics.c',
  'tree_learner.c',
)
