sources += files(
  'budget.c',
  'events.c',
  'forecast.c',
  'size.c',
)
