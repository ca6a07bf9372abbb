foreach name : [
  'bottleneck', 'doctor', 'driver', 'partners', 'pattern', 'placement', 'plugin_check', 'sampler',
  'schedule',
]
  test(name, executable('test_' + name, 'test_@0@.c'.format(name), dependencies: [bench_dep, cmocka_dep]))
endforeach

test(
  'ucx_route',
  executable(
    'test_ucx_route', 'test_ucx_route.c', ucx_route_source,
    dependencies: cmocka_dep, include_directories: root_include,
  ),
)

test(
  'ucx_ports',
  executable(
    'test_ucx_ports', 'test_ucx_ports.c', ucx_ports_source,
    dependencies: cmocka_dep, include_directories: root_include,
  ),
)

# For tests/test_doctor.py: these files take the place of the library's.
executable(
  'meshbw-other', '../../../bench/main.c', '../../../bench/fleet.c', '../../../bench/worker.c',
  c_args: ['-DMESHBW_VERSION="0.0-other"', '-DPLUGIN_DIR="@0@"'.format(plugin_dir)],
  dependencies: bench_deps,
  include_directories: root_include,
  link_with: bench_library,
)
