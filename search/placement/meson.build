sources += files(
  'brief.c',
  'bundles.c',
  'dispatch.c',
  'handshake.c',
  'importance.c',
  'letters.c',
  'open.c',
  'round.c',
  'slice.c',
  'worker.c',
)
