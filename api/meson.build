sources += files('check.c', 'hash.c', 'info.c', 'model.c', 'predictor.c', 'results.c', 'search.c', 'table.c')
