# The parts that scripts/bundle joins. That script builds them.
cargo_source = files('cargo.c')

# It links MPI, so that the node's own is loaded first, from where the build found it.
executable(
  'meshbw-loader', 'loader.c', cargo_source,
  dependencies: [dl_dep, mpi_dep],
  include_directories: root_include,
  link_args: '-Wl,--no-as-needed',
  build_by_default: false,
)

shared_module(
  'meshbw-program', '../main.c', 'plugin_cargo.c', cargo_source,
  name_prefix: '',
  dependencies: bench_dep,
  # Else a library's function could take the place of one of ours that has its name.
  link_args: '-Wl,-Bsymbolic',
  build_by_default: false,
)
