sources += files(
  'database.c',
  'diagnostics.c',
  'format.c',
  'importance.c',
  'png.c',
  'queries.c',
  'reader.c',
  'records.c',
  'run_files.c',
  'store.c',
)

# Each of these becomes a C string, declared in embedded.h. '?' is escaped because of trigraphs.
fs = import('fs')
foreach file : ['format_1.sql']
  name = fs.name(file).underscorify()
  text = fs.read(file).replace('\\', '\\\\').replace('"', '\\"').replace('?', '\\?')
  sources += configure_file(
    input: 'embedded.c.in',
    output: name + '.c',
    configuration: {'FILE': file, 'NAME': name, 'TEXT': text.replace('\n', '\\n"\n"')},
  )
endforeach
