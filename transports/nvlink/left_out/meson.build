# Always built, so that it is tested on a machine with the toolkit.
shared_module(
  'nvlink',
  'left_out.c',
  dependencies: dl_dep,
  kwargs: plugin_settings + {'install': not have_cuda and get_option('cuda').auto()},
)
