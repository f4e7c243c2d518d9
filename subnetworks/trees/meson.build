sources += files(
  'bins.c',
  'compile.c',
  'forest.c',
  'growth/cuts.c',
  'growth/derivatives.c',
  'growth/grower.c',
  'growth/histogram.c',
  'growth/monotone.c',
  'lookup.c',
  'predict.c',
  'statistics.c',
  'tree_learner.c',
)
