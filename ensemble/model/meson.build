sources += files(
  'describe.c',
  'evaluate.c',
  'outputs.c',
  'predict.c',
  'runner.c',
  'runner_pool.c',
  'view.c',
)

subdir('file')
