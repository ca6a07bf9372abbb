report_sources += files('tests.c')
