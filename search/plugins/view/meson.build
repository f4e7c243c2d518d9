sources += files(
  'trend.c',
  'view.c',
)
