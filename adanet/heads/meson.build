sources += files(
  'constant.c',
  'loss.c',
  'metrics/metrics.c',
  'metrics/ranking.c',
  'metrics/scoring.c',
  'metrics/thresholds.c',
  'objective.c',
)
