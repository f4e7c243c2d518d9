sources += files('results.c')
