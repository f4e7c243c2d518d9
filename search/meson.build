sources += files(
  'conclude.c',
  'iteration.c',
  'prepare.c',
  'search.c',
)

subdir('budget')
subdir('config')
subdir('placement')
subdir('plugins')
subdir('run')
subdir('scoring')
subdir('steps')
