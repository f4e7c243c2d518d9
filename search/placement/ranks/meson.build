sources += files(
  'announce.c',
  'dispatch.c',
  'handshake.c',
  'message.c',
)
