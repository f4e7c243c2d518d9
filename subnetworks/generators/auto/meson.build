sources += files('auto.c', 'design.c', 'moves.c', 'portfolio.c')
