ucx_dep = dependency('ucx', version: '>=1.12', required: get_option('ucx'), include_type: 'system')
ucx_ports_source = files('ports.c')
ucx_route_source = files('route.c')
if ucx_dep.found()
  shared_module(
    'ucx',
    'connection.c', 'flow.c', 'plugin.c', ucx_ports_source, ucx_route_source,
    dependencies: ucx_dep,
    kwargs: plugin_settings,
  )
endif
