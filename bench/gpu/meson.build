executable('step', 'step.c', dependencies: core_dep)
