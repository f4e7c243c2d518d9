sources += files(
  'auto.c',
  'design.c',
  'kinds/bags.c',
  'kinds/convolutions.c',
  'kinds/forests.c',
  'kinds/networks.c',
  'kinds/series.c',
  'moves.c',
  'portfolio.c',
)
