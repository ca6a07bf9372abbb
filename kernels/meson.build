cpu_kernels_dep = declare_dependency(
  link_with: static_library('cpu_kernels', 'cpu.c', include_directories: root_include, pic: true),
)
