sources += files(
  'conclude.c',
  'iteration.c',
  'prepare.c',
  'problem.c',
  'search.c',
  'worker.c',
)

subdir('budget')
subdir('config')
subdir('placement')
subdir('plugins')
subdir('run')
subdir('scoring')
subdir('steps')
subdir('thinning')
