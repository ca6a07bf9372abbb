test(
  'nearest_nic',
  executable('test_nearest_nic', 'test_nearest_nic.c', dependencies: cmocka_dep, include_directories: root_include),
)
if verbs_dep.found()
  test(
    'roce',
    executable(
      'test_roce', 'test_roce.c', roce_pure_sources,
      dependencies: [cmocka_dep, verbs_dep], include_directories: root_include,
    ),
  )
endif
