bench_sources += files(
  'declare.c', 'draw.c', 'flows_file.c', 'loaded.c', 'racks.c', 'room.c', 'turn.c',
)
