bench_sources += files(
  'arguments.c', 'command.c', 'figures.c', 'gpus.c', 'json_output.c', 'part.c', 'testcases.c',
  'text_output.c',
)
