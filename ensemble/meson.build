sources += files('ensemble.c', 'graph.c', 'member.c', 'untrained.c')

subdir('backbone')
subdir('mixture')
subdir('model')
subdir('explain')
subdir('export')
subdir('forecast')
