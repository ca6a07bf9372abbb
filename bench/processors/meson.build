bench_sources += files('fewest.c')
