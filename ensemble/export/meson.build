sources += files(
  'c.c',
  'c_derived.c',
  'c_encoder.c',
  'c_ensemble.c',
  'c_forest.c',
  'c_layers.c',
  'c_literals.c',
  'export.c',
  'onnx.c',
  'onnx_builder.c',
  'onnx_derived.c',
  'onnx_encoder.c',
  'onnx_forest.c',
  'onnx_layers.c',
  'spellings.c',
)

sources += custom_target('onnx.pb-c',
  input: 'onnx.proto',
  output: ['onnx.pb-c.c', 'onnx.pb-c.h'],
  command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@'],
)
