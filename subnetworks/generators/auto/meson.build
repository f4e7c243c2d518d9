sources += files('auto.c', 'design.c', 'forests.c', 'moves.c', 'networks.c', 'portfolio.c')
