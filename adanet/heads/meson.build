sources += files(
  'constant.c',
  'decisions.c',
  'loss.c',
  'metrics.c',
  'objective.c',
  'ranking.c',
  'scoring.c',
)
