sources += files(
  'batches.c',
  'optimizer.c',
  'recipe.c',
  'spec.c',
  'spec_graph.c',
  'spec_text.c',
  'transform.c',
)

subdir('layers')
subdir('plan')
subdir('trees')
subdir('derived')
subdir('learners')
subdir('task')
subdir('generators')
