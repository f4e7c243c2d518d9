sources += files(
  'binding.c',
  'compiler.c',
  'initial_weights.c',
  'learner.c',
  'network.c',
  'plan.c',
  'programs.c',
  'relay.c',
  'replicas.c',
  'route.c',
  'solo.c',
  'training.c',
)
