plugin_settings = {
  'name_prefix': '',
  'include_directories': root_include,
  'gnu_symbol_visibility': 'hidden',
  'install': true,
  'install_dir': plugin_dir,
}

subdir('hccs')
subdir('ipulink')
subdir('mpi')
subdir('nvlink')
subdir('roce')
subdir('ucx')
