sources += files('derived.c', 'evidence.c', 'fit.c', 'formula.c', 'screen.c', 'sketches.c')
