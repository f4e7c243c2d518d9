sources += files(
  'archive.c',
  'crew.c',
  'decode.c',
  'describe.c',
  'encode.c',
  'evaluate.c',
  'graph.c',
  'outputs.c',
  'predict.c',
  'runner.c',
  'view.c',
)
