double_verbs_headers = verbs_dep.partial_dependency(includes: true, compile_args: true)
# In a folder of its own, so that only the models with ports load it.
double_verbs = shared_library(
  'ibverbs',
  'device.c', 'fabric.c', 'memory.c', 'queue.c', 'transfer.c',
  meson.is_cross_build() ? ['qemu_process_vm.c'] : [],
  soversion: '1',
  include_directories: root_include,
  link_args: '-Wl,--version-script=' + meson.current_source_dir() / 'versions.map',
  link_depends: 'versions.map',
  dependencies: [double_verbs_headers, threads_dep],
)
double_mlx5 = shared_library(
  'mlx5',
  'mlx5.c',
  soversion: '1',
  include_directories: root_include,
  link_with: double_verbs,
  dependencies: double_verbs_headers,
)
double_kernel = shared_module(
  'kernel',
  'kernel.c',
  include_directories: root_include,
  dependencies: cc.find_library('dl'),
  override_options: ['b_sanitize=none'],
)

test(
  'verbs_double',
  double_runner,
  args: [
    'rails4 --hosts 1 --ports 3 --fault port-dead:2 --fault memlock:0:64 --exec'.split(),
    executable(
      'test_verbs',
      'test_verbs.c',
      include_directories: root_include,
      link_with: double_verbs,
      dependencies: [cmocka_dep, double_verbs_headers],
    ),
  ],
  env: double_environment,
  depends: [double_verbs, double_kernel, double_hostname],
  suite: 'double',
)
