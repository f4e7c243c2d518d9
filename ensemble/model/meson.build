sources += files(
  'describe.c',
  'evaluate.c',
  'intervals/calibrate.c',
  'intervals/spread.c',
  'out_of_fold.c',
  'outputs.c',
  'predict.c',
  'runner.c',
  'runner_pool.c',
  'view.c',
)

subdir('file')
