sources += files(
  'decode.c',
  'encode.c',
  'safetensors.c',
)
