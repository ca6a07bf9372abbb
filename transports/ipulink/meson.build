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
  poplar_version = meson.get_compiler('cpp').run(
    '''#include <array>
       #include <cstdint>
       #include <iostream>
       #include <poplar/Engine.hpp>
       #include <poplar/Graph.hpp>
       int main() { std::cout << poplar::versionString(); }''',
    args: ['-std=c++23', '-static-libstdc++'],
    dependencies: poplar_dep,
    name: 'Poplar',
  )
  if not poplar_version.compiled() or poplar_version.returncode() != 0
    error(
      'Poplar is there, but a program that calls it does not build and run; see meson-log.txt.',
      'Source the SDK\'s enable.sh, or give -Dpoplar=disabled',
    )
  endif
  shared_library(
    'meshbw_poplar',
    poplar_calls_source,
    dependencies: poplar_dep,
    install: true,
    install_dir: plugin_dir / 'ipulink',
    include_directories: root_include,
    gnu_symbol_visibility: 'hidden',
    cpp_args: ['-std=c++23', '-DPOPLAR_BUILT_WITH="@0@"'.format(poplar_version.stdout())],
    link_args: poplar_calls_link_args,
  )
endif
