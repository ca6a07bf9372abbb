shared_module(
  'ipulink',
  'group.c',
  'library.c',
  'plugin.c',
  'trial.c',
  'volume.c',
  dependencies: [cpu_kernels_dep, dl_dep],
  install_rpath: '$ORIGIN/ipulink',
  kwargs: plugin_settings,
)

# The tests build the same file against their double.
poplar_calls_source = files('poplar_calls.cpp')
# GCC 16's code needs a newer libstdc++ than nodes have. Ours is hidden, so Poplar keeps theirs.
poplar_calls_link_args = ['-static-libstdc++', '-Wl,--exclude-libs,ALL']
poplar_calls_settings = {
  'include_directories': root_include,
  'gnu_symbol_visibility': 'hidden',
  'cpp_args': '-std=c++23',
  'link_args': poplar_calls_link_args,
}

# The SDK's enable.sh puts its headers and libraries where the compiler looks.
poplar = get_option('poplar')
if poplar.disabled() or not add_languages('cpp', required: poplar, native: false)
  subdir_done()
endif
poplar_dep = meson.get_compiler('cpp').find_library(
  'poplar',
  has_headers: 'poplar/Engine.hpp',
  required: poplar,
)
if poplar_dep.found()
  shared_library(
    'meshbw_poplar',
    poplar_calls_source,
    dependencies: poplar_dep,
    install: true,
    install_dir: plugin_dir / 'ipulink',
    kwargs: poplar_calls_settings,
  )
endif
