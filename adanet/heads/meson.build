sources += files('constant.c', 'loss.c', 'metrics.c', 'objective.c', 'ranking.c', 'scoring.c')
