sources += files(
  'abandon.c',
  'lockstep.c',
  'stopping.c',
  'tasks.c',
)
