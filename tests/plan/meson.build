test('plan', executable('test_plan',
  'main.c', 'test_compile.c', 'test_gradients.c', 'test_learner.c', 'test_updates.c',
  dependencies: plan_test_dep,
  link_args: ['-Wl,--wrap=posix_memalign,--wrap=realloc,--wrap=malloc,--wrap=calloc'],
), env: stand_in_env, depends: stand_in_module, suite: 'gpu')
