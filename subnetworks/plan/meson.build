sources += files('compiler.c', 'initial_weights.c', 'monotone.c', 'plan.c', 'programs.c', 'training.c')
