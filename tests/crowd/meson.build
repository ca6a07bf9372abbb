shared_module(
  'crowd', 'plugin.c',
  name_prefix: '', include_directories: root_include, dependencies: cpu_kernels_dep,
)
