sources += files('analysis/diagnostics.c', 'guard.c', 'ranking.c')
sources += files('report/redact.c', 'report/report.c')

subdir('store')
subdir('tensorboard')

# Each of these becomes a C string, declared in embedded.h. '?' is escaped because of trigraphs.
fs = import('fs')
embedded = [
  'store/format_1.sql',
  'store/format_2.sql',
  'store/leaderboard_2.sql',
  'report/page.html',
  'report/page.css',
  'report/figures.css',
  'report/elements.js',
  'report/charts.js',
  'report/progress.js',
  'report/leaderboard.js',
  'report/ensemble.js',
  'report/fit.js',
  'report/page.js',
]
foreach file : embedded
  name = fs.name(file).underscorify()
  text = fs.read(file).replace('\\', '\\\\').replace('"', '\\"').replace('?', '\\?')
  sources += configure_file(
    input: 'embedded.c.in',
    output: name + '.c',
    configuration: {'FILE': file, 'NAME': name, 'TEXT': text.replace('\n', '\\n"\n"')},
  )
endforeach
