sources += files(
  'execute.c',
  'export.c',
  'spellings.c',
  'verify.c',
  'weights.c', 'window.c',
)

subdir('c')
subdir('onnx')
