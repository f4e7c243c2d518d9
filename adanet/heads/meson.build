sources += files('constant.c', 'loss.c', 'objective.c')
