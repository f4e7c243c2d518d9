sources += files(
  'c.c',
  'encoder.c',
  'ensemble.c',
  'layers/bags.c',
  'layers/derived.c',
  'layers/forest.c',
  'layers/images.c',
  'layers/layers.c',
  'literals.c',
  'window.c',
)

# An export carries the library's own tokenizer, so that the two cannot disagree.
text = import('fs').read('../../../adanet/data/terms/tokens.h')
text = text.replace('\\', '\\\\').replace('"', '\\"').replace('?', '\\?')
sources += configure_file(
  input: 'tokens.c.in',
  output: 'tokens.c',
  configuration: {'TEXT': text.replace('\n', '\\n"\n"')},
)
