have_cuda = false
cuda_headers_dep = dependency('', required: false)

# A script, because scripts/gpu-check builds the plugin the same way without Meson.
cuda_toolkit = files('cuda-toolkit')
if not get_option('cuda').disabled()
  toolkit = run_command(cuda_toolkit, 'find', check: false)
  have_cuda = toolkit.returncode() == 0
  if not have_cuda and get_option('cuda').enabled()
    error(toolkit.stderr().strip())
  endif
endif
summary('nvlink plugin', have_cuda, bool_yn: true)
subdir('left_out')
if not have_cuda
  subdir_done()
endif

nvcc_path = toolkit.stdout().split('\n')[0]
cuda_headers_dep = declare_dependency(compile_args: ['-isystem', toolkit.stdout().split('\n')[1]])

gpu_fatbin = custom_target(
  'gpu_fatbin',
  output: 'gpu_fatbin.c',
  command: [cuda_toolkit, 'embed', nvcc_path, '@OUTPUT@'],
  depend_files: files(
    '../../kernels/gpu.cu',
    '../../kernels/gpu.h',
    '../../kernels/gpu_ptx.h',
    '../../kernels/pattern.h',
  ),
)

nvlink_plugin = shared_module(
  'nvlink',
  'attachment.c',
  'context.c',
  'cuda_api.c',
  'health.c',
  'host_buffers.c',
  'inventory.c',
  'lane.c',
  'lost.c',
  'mapping.c',
  'memory.c',
  'nvml_api.c',
  'path.c',
  'peers.c',
  'plugin.c',
  'rating.c',
  'shape.c',
  'team.c',
  'users.c',
  'wiring.c',
  gpu_fatbin,
  dependencies: [cuda_headers_dep, dl_dep, threads_dep],
  kwargs: plugin_settings,
)
