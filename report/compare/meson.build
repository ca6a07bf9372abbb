report_sources += files('matching.c')
