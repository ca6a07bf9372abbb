# Interface 1.12 (rdma-core 34) brought ibv_reg_dmabuf_mr.
verbs_dep = dependency('libibverbs', version: '>=1.12', required: get_option('roce'), include_type: 'system')
# These files call no library, so unit tests take them as they are.
roce_pure_sources = files('address.c', 'path.c', 'pci.c', 'rating.c')
if verbs_dep.found()
  shared_module(
    'roce',
    'connection.c', 'data_direct.c', 'flow.c', 'inspect.c', 'memory.c', 'ping.c', 'plugin.c',
    'ports.c', 'queue.c',
    roce_pure_sources,
    dependencies: [dl_dep, verbs_dep],
    kwargs: plugin_settings,
  )
endif
