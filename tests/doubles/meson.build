if not have_cuda
  subdir_done()
endif

# Preloaded into programs that were built with no sanitizer.
double_hostname = shared_module('hostname', 'hostname.c', override_options: ['b_sanitize=none'])

double_world = static_library('double_world', 'cuda/world.c', pic: true)
double_cuda = shared_library(
  'cuda',
  'cuda/address.c', 'cuda/allocation.c', 'cuda/copy.c', 'cuda/device.c', 'cuda/driver.c',
  'cuda/kernels.c', 'cuda/link.c', 'cuda/stream.c',
  soversion: '1',
  include_directories: root_include,
  # The kernels reach the same bytes as words and as vectors. GCC does not see that the copy
  # stores under the same condition as it loads.
  c_args: cc.get_supported_arguments('-fno-strict-aliasing', '-Wno-maybe-uninitialized'),
  link_with: double_world,
  dependencies: [cuda_headers_dep, math_dep, threads_dep],
)
double_nvml = shared_library('nvidia-ml', 'cuda/nvml.c', soversion: '1', link_with: double_world)
double_libraries = [double_cuda, double_nvml, double_hostname]
double_runner = find_program('run')
double_environment = {'MESHBW_BUILD': meson.project_build_root()}
