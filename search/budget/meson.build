sources += files(
  'budget.c',
  'events.c',
  'reserve.c',
  'size.c',
)
