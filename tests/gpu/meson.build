if not have_cuda
  subdir_done()
endif

gpu_check = executable(
  'check',
  'checks.c', 'end.c', 'inspection.c', 'main.c', 'outcome.c', 'reference.c', 'team.c',
  objects: nvlink_plugin.extract_objects('cuda_api.c'),
  include_directories: root_include,
  dependencies: [cpu_kernels_dep, cuda_headers_dep, dl_dep, threads_dep],
)
foreach model : ['hgx8', 'nvl72', 'pcie4', 'direct4']
  test(
    'gpu-check on ' + model,
    double_runner,
    args: [model, '--hosts', '1', '--gpus', '2', '--exec', gpu_check, nvlink_plugin, '2'],
    env: double_environment,
    depends: double_libraries,
  )
endforeach

test_plugin = executable(
  'test_plugin',
  'unit/test_plugin.c',
  objects: nvlink_plugin.extract_all_objects(recursive: false),
  include_directories: root_include,
  dependencies: [cmocka_dep, cuda_headers_dep, dl_dep, threads_dep],
)
test(
  'nvlink plugin',
  double_runner,
  args: ['nvl72', '--hosts', '1', '--gpus', '2', '--exec', test_plugin],
  env: double_environment,
  depends: double_libraries,
)

test(
  'nvlink ratings',
  executable(
    'test_ratings',
    'unit/test_ratings.c',
    objects: nvlink_plugin.extract_objects('nvml_api.c', 'rating.c', 'wiring.c'),
    include_directories: root_include,
    dependencies: [cmocka_dep, dl_dep, threads_dep],
  ),
)

test(
  'gpu kernels',
  executable(
    'test_kernels',
    'unit/test_kernels.c', '../doubles/cuda/tma.c',
    objects: nvlink_plugin.extract_objects('shape.c'),
    include_directories: root_include,
    c_args: kernel_source_args,
    dependencies: [cmocka_dep, cuda_headers_dep],
  ),
)
