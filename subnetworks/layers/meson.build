sources += files('fill.c', 'hidden/elementwise.c', 'image/window.c', 'input/features.c', 'keys.c', 'layer.c')

fs = import('fs')
foreach line : fs.read('table.def').split('\n')
  if line.startswith('LAYER_KIND(')
    file = line.split(',')[1].split(')')[0].strip() + '.c'
    foreach folder : ['input', 'hidden', 'image']
      sources += fs.exists(folder / file) ? files(folder / file) : []
    endforeach
  endif
endforeach
