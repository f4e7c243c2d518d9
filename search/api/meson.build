sources += files('results.c')
sources += files('model.c', 'predictor.c')
sources += files('check.c', 'info.c', 'search.c')
sources += files('table.c')
