sources += files('check.c', 'info.c', 'results.c', 'search.c', 'table.c')

subdir('model')
