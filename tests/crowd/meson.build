shared_module(
  'crowd', 'plugin.c',
  name_prefix: '', include_directories: root_include, dependencies: cpu_kernels_dep,
)

executable(
  'phantom', 'phantom.c', '../../bench/main.c',
  link_args: '-Wl,--wrap=control_rank_count,--wrap=control_send,--wrap=control_receive',
  dependencies: bench_dep,
)
