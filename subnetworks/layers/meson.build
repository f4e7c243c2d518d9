sources += files('fill.c', 'hidden/elementwise.c', 'input/features.c', 'keys.c', 'layer.c')

fs = import('fs')
foreach line : fs.read('table.def').split('\n')
  if line.startswith('LAYER_KIND(')
    file = line.split(',')[1].split(')')[0].strip() + '.c'
    sources += files((fs.exists('input' / file) ? 'input' : 'hidden') / file)
  endif
endforeach
