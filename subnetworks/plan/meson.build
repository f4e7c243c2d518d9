sources += files('compiler.c', 'initial_weights.c', 'plan.c', 'programs.c', 'training.c')
