project(
  'meshbw', 'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=0.61',
  default_options: ['warning_level=2', 'optimization=3', 'debug=true'],
)

cc = meson.get_compiler('c')
# Clang serves the fuzzer and cross builds.
least_compiler = cc.get_id() == 'clang' ? '22' : '16'
if cc.version().version_compare('<' + least_compiler)
  error('meshbw is written in C23 and needs GCC 16 or Clang 22, not @0@ @1@;'.format(
    cc.get_id(), cc.version()), 'remove the build folder, and name one in CC (docs/install.md)')
endif
add_project_arguments(
  '-std=c23', # not c_std, which takes this value only from Meson 1.4 on
  '-D_GNU_SOURCE',
  cc.get_supported_arguments('-Wshadow', '-Wstrict-prototypes', '-Wvla', '-Wno-format-truncation'),
  # Unlike GCC, Clang warns of the zeroed rest of a row in a table with designated rows.
  cc.get_id() == 'clang' ? ['-Wno-missing-field-initializers'] : [],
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

# The MPI is that of the wrapper compiler, which is the one whose mpirun is in PATH. Meson's own
# search knows no MPICH, and prefers the system's Open MPI to that of an environment module.
mpi_dep = dependency('', required: false)
if meson.is_cross_build()
  mpi_dep = dependency('ompi-c', include_type: 'system', required: measure)
else
  mpicc = find_program(get_option('mpicc'), required: measure)
  if mpicc.found()
    mpi_words = run_command(mpicc, '-show', check: true).stdout().replace('"', '').split()
    mpi_compile_args = []
    mpi_link_args = []
    foreach i : range(1, mpi_words.length())
      if mpi_words[i].startswith('-I')
        mpi_compile_args += ['-isystem' + mpi_words[i].substring(2)]
      else
        mpi_link_args += [mpi_words[i]]
      endif
    endforeach
    mpi_dep = declare_dependency(compile_args: mpi_compile_args, link_args: mpi_link_args)
  endif
endif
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
subdir('packaging')
if get_option('tests') and can_measure
  subdir('tests')
endif
