sources += files('auto.c', 'bags.c', 'convolutions.c', 'design.c', 'forests.c', 'moves.c', 'networks.c', 'portfolio.c', 'series.c')
