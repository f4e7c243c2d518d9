sources += files(
  'batches.c',
  'layer.c',
  'optimizer.c',
  'recipe.c',
  'spec.c',
  'spec_graph.c',
  'spec_text.c',
  'task.c',
  'transform.c',
)

subdir('plan')
subdir('generators')
