report_sources += files()
