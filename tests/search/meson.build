search_harness = static_library('search_harness', 'harness.c', dependencies: test_dep)
search_test_dep = declare_dependency(link_with: search_harness, dependencies: test_dep)

foreach source : [
  'budget/test_budgets.c',
  'config/test_config.c',
  'run/test_runs.c',
  'steps/test_auto.c',
  'steps/test_derived.c',
  'steps/test_forests.c',
  'steps/test_overfitting.c',
  'steps/test_selection.c',
  'steps/test_training.c',
  'test_cancelling.c',
  'test_locales.c',
  'test_trends.c',
  'thinning/test_mimic.c',
]
  name = source.split('test_')[1].split('.')[0]
  test('search ' + name,
    executable('test_' + name, source, dependencies: search_test_dep),
    timeout: 300,
  )
endforeach

subdir('golden')
subdir('plugins')
