layer_samples = files('layers/samples.c')

test('specs', executable('test_specs', 'test_specs.c', dependencies: test_dep))

test('tree learner',
  executable('test_tree_learner', 'trees/test_tree_learner.c', dependencies: test_dep),
  timeout: 120,
)

test('derived columns', executable('test_columns', 'derived/test_columns.c', dependencies: test_dep))

test('plan', executable('test_plan',
  layer_samples,
  'main.c',
  'layers/test_gradients.c',
  'learners/test_learner.c',
  'plan/test_compile.c',
  'plan/test_updates.c',
  dependencies: plan_test_dep,
  link_args: ['-Wl,--wrap=posix_memalign,--wrap=realloc,--wrap=malloc,--wrap=calloc'],
), env: stand_in_env, depends: stand_in_module, suite: 'gpu')
