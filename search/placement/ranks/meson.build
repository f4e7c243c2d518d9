sources += files(
  'dispatch.c',
  'handshake.c',
  'message.c',
)
