sources += files('mixture.c')
