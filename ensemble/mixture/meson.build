sources += files(
  'ensembler.c',
  'mixture.c',
  'trainer.c',
)

subdir('solver')
