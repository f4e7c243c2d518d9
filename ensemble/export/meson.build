sources += files(
  'execute.c',
  'export.c',
  'spellings.c',
  'verify.c',
  'weights.c',
)

subdir('c')
subdir('onnx')
