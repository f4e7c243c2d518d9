sources += files(
  'binding.c',
  'features.c',
  'first_weights.c',
  'hidden_layers.c',
  'input_layers.c',
  'learner.c',
  'network.c',
  'plan.c',
  'programs.c',
  'training.c',
)
