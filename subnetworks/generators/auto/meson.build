sources += files('auto.c', 'design.c', 'forests.c', 'moves.c', 'portfolio.c')
