report_sources += files(
  'gpus.c', 'import.c', 'json.c', 'log.c', 'matrix.c', 'read.c', 'tests.c', 'text.c',
)
