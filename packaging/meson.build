# What an install holds besides the program and its plugins.
doc_dir = get_option('datadir') / 'doc' / 'meshbw'
install_data('../LICENSE', '../README.md', '../CHANGELOG.md', install_dir: doc_dir)
install_subdir('../docs', install_dir: doc_dir)
install_subdir('../examples', install_dir: doc_dir)
install_subdir('../scripts/jobs', install_dir: get_option('datadir') / 'meshbw')
install_man('meshbw.1')
install_data(
  'completion.bash',
  rename: 'meshbw',
  install_dir: get_option('datadir') / 'bash-completion' / 'completions',
)

if can_measure
  # meshbw.pc finds these from its own place, so they follow neither includedir nor libdir.
  install_data('../transports/plugin.h', '../kernels/pattern.h', install_dir: 'include' / 'meshbw')
  configure_file(
    input: 'meshbw.pc.in',
    output: 'meshbw.pc',
    configuration: {'version': meson.project_version(), 'plugin_dir': plugin_dir},
    install_dir: 'lib' / 'pkgconfig',
  )
endif

if get_option('nvbandwidth_link')
  if not can_measure
    error('the nvbandwidth link needs a build that can measure: install MPI and hwloc')
  endif
  meson.add_install_script('link-nvbandwidth', program_dir)
endif
