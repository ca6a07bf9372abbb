subdir('bench')
subdir('report')
subdir('roce')
