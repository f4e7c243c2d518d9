sources += files('ensemble.c', 'member.c', 'untrained.c')

subdir('mixture')
subdir('model')
subdir('export')
