sources += files(
  'admit.c',
  'candidates.c',
  'choose.c',
  'judge.c',
  'propose.c',
  'record.c',
  'train.c',
)

subdir('training')
