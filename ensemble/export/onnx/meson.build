sources += files(
  'builder.c',
  'derived.c',
  'encoder.c',
  'forest.c',
  'images.c',
  'layers.c',
  'onnx.c',
  'window.c',
)

sources += custom_target('onnx.pb-c',
  input: 'onnx.proto',
  output: ['onnx.pb-c.c', 'onnx.pb-c.h'],
  command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@'],
)
