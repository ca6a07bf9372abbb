subdir('mpi')
subdir('nvlink')
subdir('ucx')
