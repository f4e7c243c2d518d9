sources += files('ensemble.c', 'member.c')

subdir('mixture')
subdir('model')
subdir('export')
