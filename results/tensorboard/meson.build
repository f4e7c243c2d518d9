sources += files(
  'event_folders.c',
  'events.c',
  'tensorboard.c',
)

sources += custom_target('event.pb-c',
  input: 'event.proto',
  output: ['event.pb-c.c', 'event.pb-c.h'],
  command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@'],
)
