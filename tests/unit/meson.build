subdir('bench')
subdir('report')
