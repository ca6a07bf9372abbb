report_sources += files('errors.c', 'tests.c')
