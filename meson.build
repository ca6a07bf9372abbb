project(
  'meshbw', 'c',
  version: '0.1.0',
  meson_version: '>=0.61',
  default_options: ['c_std=c17', 'warning_level=2', 'optimization=3', 'debug=true'],
)

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wvla', '-Wno-format-truncation'),
  language: 'c',
)

root_include = include_directories('.')
# The program finds its plugins at ../lib/meshbw, so neither folder follows bindir or libdir.
program_dir = 'bin'
plugin_dir = 'lib' / 'meshbw'

math_dep = cc.find_library('m')
dl_dep = cc.find_library('dl')
threads_dep = dependency('threads')
measure = get_option('measure')
mpi_dep = dependency('mpi', language: 'c', include_type: 'system', required: measure)
hwloc_dep = dependency('hwloc', version: '>=2.1', include_type: 'system', required: measure)
can_measure = mpi_dep.found() and hwloc_dep.found()
if not can_measure and measure.auto()
  warning('without MPI and hwloc, this build has only check, compare and report')
endif

subdir('report')
if can_measure
  subdir('kernels')
  subdir('transports')
endif
subdir('bench')
if get_option('tests') and can_measure
  subdir('tests')
endif
