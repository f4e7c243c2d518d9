sources += files('ensemble.c', 'explain/importance.c', 'graph.c', 'member.c', 'untrained.c')

subdir('mixture')
subdir('model')
subdir('export')
