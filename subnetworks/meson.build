sources += files('optimizer.c', 'recipe.c', 'spec.c', 'spec_graph.c', 'spec_text.c', 'layer.c', 'transform.c')

subdir('plan')
subdir('generators')
