# Preloaded into programs that were built with no sanitizer.
double_hostname = shared_module('hostname', 'hostname.c', override_options: ['b_sanitize=none'])
double_runner = find_program('run')
double_environment = {'MESHBW_BUILD': meson.project_build_root()}

subdir('ascend')
subdir('poplar')
if verbs_dep.found()
  subdir('verbs')
endif
if not have_cuda
  subdir_done()
endif

# The kernels reach the same bytes as words and as vectors. GCC does not see that the copy stores
# under the same condition as it loads.
kernel_source_args = cc.get_supported_arguments('-fno-strict-aliasing', '-Wno-maybe-uninitialized')

double_world = static_library('double_world', 'cuda/world.c', include_directories: root_include, pic: true)
double_cuda = shared_library(
  'cuda',
  'cuda/address.c', 'cuda/allocation.c', 'cuda/copy.c', 'cuda/device.c', 'cuda/driver.c',
  'cuda/kernels.c', 'cuda/link.c', 'cuda/module.c', 'cuda/multicast.c', 'cuda/stream.c',
  'cuda/tma.c',
  soversion: '1',
  include_directories: root_include,
  c_args: kernel_source_args,
  link_with: double_world,
  dependencies: [cuda_headers_dep, math_dep, threads_dep],
)
double_nvml = shared_library(
  'nvidia-ml',
  'cuda/nvml.c', 'cuda/nvml_health.c', 'cuda/nvml_links.c',
  soversion: '1',
  link_with: double_world,
)
double_libraries = [double_cuda, double_nvml, double_hostname]

test_double = executable(
  'test_double',
  'cuda/test_double.c',
  include_directories: root_include,
  link_with: double_cuda,
  dependencies: [cmocka_dep, cuda_headers_dep],
)
foreach name, machine : {
  'needs_init_and_context': 'hgx8',
  'refuses_bad_allocations': 'nvl72 --no-imex --fault free-memory:0:4',
  'guards_device_addresses': 'hgx8',
  'repeats_a_copy_when_either_end_changed': 'hgx8',
  'a_gate_holds_work_and_hides_launches': 'hgx8',
  'a_full_queue_blocks_until_the_gate_expires': 'hgx8',
  'a_link_error_is_sticky': 'hgx8 --fault error:0:1',
  'a_hung_copy_never_ends': 'hgx8 --fault hang:0:1',
  'one_copy_is_corrupted_and_the_next_repairs_it': 'hgx8 --fault corrupt-once:0:1:0',
  'a_flap_ends_and_a_fade_begins': 'hgx8 --fault flap:0:1:0:1 --fault fade:2:0.1:1',
  'refuses_bad_multicast': 'hgx8',
  'a_multicast_address_takes_only_multimem': 'hgx8',
  'a_multimem_kernel_takes_only_a_multicast_address': 'hgx8',
  'has_no_tma_or_multicast_before_hopper': 'pcie4',
  'a_ring_needs_its_shared_memory': 'hgx8',
  'the_cpu_reaches_host_memory_when_allowed': 'nvl72 --fault no-egm:2',
  'shares_memory_within_its_reach': 'nvl72 --hosts 4 --domains 2',
}
  test(
    name,
    double_runner,
    args: [machine.split(), '--exec', test_double, name],
    env: double_environment,
    depends: double_libraries,
    suite: 'double',
  )
endforeach
