sources += files(
  'export.c',
  'spellings.c',
  'weights.c',
)

subdir('c')
subdir('onnx')
