sources += files(
  'checkpoint.c',
  'enter.c',
  'facts.c',
  'publish.c',
  'replay.c',
  'run.c',
  'state.c',
  'summaries.c',
)
