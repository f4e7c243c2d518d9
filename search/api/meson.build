sources += files('results.c')
sources += files('model.c', 'predictor.c')
