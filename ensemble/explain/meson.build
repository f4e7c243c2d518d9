sources += files('background.c', 'effect.c', 'explain.c', 'importance.c', 'inputs.c', 'shapley.c')
