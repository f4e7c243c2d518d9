sources += files('forecast.c', 'scores.c', 'write.c')
