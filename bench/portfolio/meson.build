executable('bench_logits', 'logits.c', dependencies: core_dep)
