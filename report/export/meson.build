report_sources += files('hosts.c', 'junit.c', 'matrix.c', 'metrics.c', 'prometheus.c')
