ascend_world = static_library('ascend_world', 'world.c', include_directories: root_include, pic: true)
ascend_runtime = shared_library(
  'acl_rt',
  'device.c', 'memory.c', 'stream.c',
  include_directories: root_include,
  link_whole: ascend_world,
  dependencies: math_dep,
)
shared_library('hccl', 'hccl.c', include_directories: root_include, link_with: ascend_runtime)
shared_library('opapi', 'operators.c', include_directories: root_include, link_with: ascend_runtime)
shared_library('ascendcl', 'old_runtime.c')
executable('hccn_tool', 'hccn_tool.c', include_directories: root_include, link_with: ascend_world)
