sources += files(
  'cgroup.c',
  'error.c',
  'fields.c',
  'files.c',
  'json.c',
  'memory.c',
  'pool.c',
  'random.c',
  'text.c',
)
