sources += files('analysis/diagnostics.c', 'analysis/difference.c')
sources += files('comparison.c', 'guard.c', 'held_out.c', 'ranking.c')
sources += files('report/redact.c', 'report/report.c')

subdir('store')
subdir('tensorboard')

# Each list of files becomes a C string, declared in embedded.h. '?' is escaped because of trigraphs.
fs = import('fs')
embedded = {
  'format_1_sql': ['store/format_1.sql'],
  'format_2_sql': ['store/format_2.sql'],
  'ensemble_facts_1_sql': ['store/ensemble_facts_1.sql'],
  'leaderboard_2_sql': ['store/leaderboard_2.sql'],
  'page_html': ['report/page.html'],
  'page_css': ['report/page.css', 'report/figures.css'],
  'page_js': [
    'report/elements.js', 'report/charts.js', 'report/progress.js', 'report/leaderboard.js',
    'report/ensemble.js', 'report/fit.js', 'report/summary.js', 'report/decisions.js',
    'report/backtest.js', 'report/page.js',
  ],
}
foreach name, parts : embedded
  text = ''
  foreach part : parts
    text += fs.read(part).replace('\\', '\\\\').replace('"', '\\"').replace('?', '\\?')
  endforeach
  sources += configure_file(
    input: 'embedded.c.in',
    output: name + '.c',
    configuration: {'FILE': ', '.join(parts), 'NAME': name, 'TEXT': text.replace('\n', '\\n"\n"')},
  )
endforeach
