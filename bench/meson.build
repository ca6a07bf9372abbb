bench_args = [
  '-DMESHBW_VERSION="@0@"'.format(meson.project_version()),
  '-DPLUGIN_DIR="@0@"'.format(plugin_dir),
]
# The command line, and the commands on stored runs. They use no MPI and no hwloc.
stored_sources = files(
  'catalog.c', 'check.c', 'compare.c', 'console.c', 'options.c', 'report.c',
)
if not can_measure
  executable(
    'meshbw', 'main.c', 'live_absent.c', stored_sources,
    c_args: bench_args, dependencies: report_dep, install: true, install_dir: program_dir,
  )
  subdir_done()
endif

bench_deps = [
  cpu_kernels_dep,
  hwloc_dep,
  dl_dep,
  math_dep,
  mpi_dep,
  report_dep,
  threads_dep,
]

bench_sources = []
subdir('multicast')
subdir('nvbandwidth')
subdir('patterns')
subdir('processors')

bench_library = static_library(
  'bench',
  bench_sources,
  stored_sources,
  'list.c', 'live.c', 'plugin_folder.c', 'plugin_check.c', 'plugins.c',

  # meshbw doctor.
  'doctor/chart.c', 'doctor/devices.c', 'doctor/doctor.c', 'doctor/exam.c', 'doctor/network.c',
  'doctor/print.c', 'doctor/probes.c', 'doctor/ranges.c', 'doctor/rules.c', 'doctor/sample.c',
  'doctor/surroundings.c', 'doctor/transports.c', 'doctor/versions.c',

  # meshbw topo.
  'topo/describe.c', 'topo/gres_check.c', 'topo/gres_read.c', 'topo/gres_write.c', 'topo/load.c',
  'topo/machine.c', 'topo/nvlinks.c', 'topo/parts.c', 'topo/show.c', 'topo/sockets.c',
  'topo/choice.c', 'topo/topo.c',

  # Rank 0: what to measure.
  'coordinator.c', 'inspect.c', 'inventory.c', 'like.c', 'partners.c', 'paths.c', 'placement.c',
  'plan.c', 'prepare.c', 'resume.c', 'schedule.c', 'session.c', 'settings.c', 'widen.c',

  'borrow.c', 'fact_sheet.c', 'first_pairs.c', 'port_facts.c', 'rails.c',

  # Rank 0: measuring it.
  'connect.c', 'deadline.c', 'fleet.c', 'host_twin.c', 'measure.c', 'plateau.c', 'progress.c',
  'lockstep.c', 'round.c', 'runner.c', 'soak.c', 'sweep.c', 'triage.c', 'witness.c',

  # Rank 0: pairs that slow each other.
  'bottleneck.c', 'congestion.c', 'recheck.c',

  # Every driver.
  'control.c', 'crew.c', 'driver.c', 'relay.c', 'roster.c', 'sentinel.c', 'wire.c',
  # The worker.
  'binding.c', 'host.c', 'lane.c', 'mailbox.c', 'odometer.c', 'payload.c', 'sampler.c',
  'station.c', 'worker.c',
  c_args: bench_args,
  dependencies: bench_deps,
  include_directories: root_include,
)
bench_dep = declare_dependency(
  link_with: bench_library,
  compile_args: bench_args,
  dependencies: bench_deps,
  include_directories: root_include,
)

executable('meshbw', 'main.c', dependencies: bench_dep, install: true, install_dir: program_dir)
subdir('bundle')
