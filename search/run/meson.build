sources += files(
  'checkpoint.c',
  'enter.c',
  'publish.c',
  'records/facts.c',
  'records/held_out.c',
  'records/summaries.c',
  'records/yardsticks.c',
  'replay.c',
  'run.c',
  'state.c',
)
