sources += files(
  'checkpoint.c',
  'facts.c',
  'publish.c',
  'replay.c',
  'run.c',
  'state.c',
  'summaries.c',
)
