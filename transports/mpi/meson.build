shared_module('mpi', 'plugin.c', 'flow.c', dependencies: [dl_dep, mpi_dep], kwargs: plugin_settings)
