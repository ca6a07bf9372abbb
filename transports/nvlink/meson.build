have_cuda = false
cuda_headers_dep = dependency('', required: false)

# Meson cannot read the environment, and scripts/gpu-check needs the same search.
cuda_toolkit = files('cuda-toolkit')
if not get_option('cuda').disabled()
  toolkit = run_command(cuda_toolkit, 'find', check: false)
  have_cuda = toolkit.returncode() == 0
  if not have_cuda and get_option('cuda').enabled()
    error(toolkit.stderr().strip())
  endif
endif
summary('nvlink plugin', have_cuda, bool_yn: true)
if not have_cuda
  subdir_done()
endif

nvcc_path = toolkit.stdout().split('\n')[0]
cuda_headers_dep = declare_dependency(compile_args: ['-isystem', toolkit.stdout().split('\n')[1]])
