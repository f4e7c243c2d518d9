sources += files(
  'call.c',
  'evaluate.c',
  'explain.c',
  'export.c',
  'file.c',
  'forecast.c',
  'hash.c',
  'predict.c',
  'predictor.c',
)
