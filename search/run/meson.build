sources += files(
  'checkpoint.c',
  'enter.c',
  'facts.c',
  'held_out.c',
  'publish.c',
  'replay.c',
  'run.c',
  'state.c',
  'summaries.c',
  'yardsticks.c',
)
