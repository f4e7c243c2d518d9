sources += files(
  'report.c',
  'trend.c',
  'view.c',
)
