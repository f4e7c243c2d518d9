sources += files(
  'mimic.c',
  'probe.c',
  'thin.c',
)
