sources += files(
  'describe.c',
  'evaluate.c',
  'intervals/calibrate.c',
  'intervals/spread.c',
  'out_of_fold.c',
  'outputs.c',
  'predict.c',
  'runner/runner.c',
  'runner/runner_pool.c',
  'view.c',
)

subdir('file')
