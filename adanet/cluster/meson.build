sources += files('cluster.c', 'launcher.c')
