sources += files(
  'database.c',
  'diagnostics.c',
  'event_folders.c',
  'events.c',
  'format.c',
  'guard.c',
  'importance.c',
  'png.c',
  'queries.c',
  'reader.c',
  'records.c',
  'report/redact.c',
  'report/report.c',
  'run_files.c',
  'store.c',
  'tensorboard.c',
)

sources += custom_target('event.pb-c',
  input: 'event.proto',
  output: ['event.pb-c.c', 'event.pb-c.h'],
  command: [protoc, '--proto_path=@CURRENT_SOURCE_DIR@'],
)

# Each of these becomes a C string, declared in embedded.h. '?' is escaped because of trigraphs.
fs = import('fs')
embedded = [
  'format_1.sql',
  'format_2.sql',
  'leaderboard_2.sql',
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
