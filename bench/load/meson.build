executable('bench_load', 'load.c', dependencies: core_dep)
