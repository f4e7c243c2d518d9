sources += files('archive.c', 'pauses.c', 'steps.c', 'training.c')
