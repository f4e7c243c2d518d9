sources += files('builtin.c', 'linked.c', 'pool.c', 'simple_dnn.c')
subdir('auto')
