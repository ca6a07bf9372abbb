add_languages('cpp', native: false)
# Quick to build: the model's arithmetic is a small part of a run.
poplar_double_settings = {
  'include_directories': [root_include, include_directories('include')],
  'cpp_args': ['-std=c++23', '-DPOPLAR_BUILT_WITH="3.4.0-modelled (0)"'],
  'override_options': ['optimization=1', 'debug=false'],
}
poplar_double = shared_library(
  'poplar',
  'device.cpp', 'engine.cpp', 'gateway.cpp', 'graph.cpp', 'pod.cpp',
  kwargs: poplar_double_settings,
)
shared_library(
  'meshbw_poplar',
  poplar_calls_source,
  link_with: poplar_double,
  link_args: poplar_calls_link_args,
  kwargs: poplar_double_settings,
)
shared_library('old_poplar', 'old_poplar.c')
