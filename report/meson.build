jansson_dep = dependency('jansson', version: '>=2.13', include_type: 'system')
csv_dep = cc.find_library('csv', has_headers: 'csv.h')

report_sources = []
subdir('compare')
subdir('export')
subdir('html')
subdir('nvbandwidth')

report_dep = declare_dependency(
  link_with: static_library(
    'report',
    report_sources,
    # The model.
    'alloc.c', 'escape.c', 'figure_text.c', 'order.c', 'pairs.c', 'run.c', 'run_totals.c',

    # A run's folder.
    'cells_csv.c', 'figure.c', 'folder.c', 'host_lists.c', 'run_json.c', 'store.c',
    'cells_csv_read.c', 'cells_load.c', 'cells_loader.c', 'json_matrix.c', 'json_stream.c',
    'load.c', 'run_json_parts.c', 'run_json_read.c',

    # Files that people write.
    'cabling.c', 'criteria.c', 'group_list.c', 'groups.c', 'host_match.c', 'hostlist.c',
    'limits.c', 'limits_file.c', 'limits_fit.c', 'lines.c', 'table.c', 'table_header.c',
    'topology.c', 'topology_conf.c', 'topology_tree.c',
    'cabling_place.c', 'down_ports.c', 'slurm_conf.c',

    # The verdict.
    'text_line.c', 'verdict.c', 'verdict_text.c',
    'verdict/bounds.c', 'verdict/cohorts.c', 'verdict/congestion.c', 'verdict/coverage.c',
    'verdict/describe.c', 'verdict/failures.c', 'verdict/fallbacks.c', 'verdict/findings.c',
    'verdict/inventory.c', 'verdict/judge.c', 'verdict/leftovers.c', 'verdict/level.c',
    'verdict/networks.c', 'verdict/parts.c', 'verdict/search.c', 'verdict/soak.c', 'verdict/speeds.c',
    'verdict/narrow_links.c',
    'verdict/domains.c', 'verdict/host_pairs.c', 'verdict/logged_errors.c',
    'verdict/rails.c',
    'verdict/cable_harms.c', 'verdict/cables.c', 'verdict/pod.c', 'verdict/pod_coverage.c',
    'verdict/multicast.c', 'verdict/shares.c', 'verdict/under_load.c',
    'verdict/islands.c', 'verdict/speed_pass.c', 'verdict/whole_parts.c', 'verdict/wording.c',

    # The terminal.
    'summary.c', 'sweep_text.c', 'text.c', 'text_matrix.c', 'text_totals.c',
    include_directories: root_include,
    implicit_include_directories: false,  # limits.h would hide the C library's
    dependencies: [jansson_dep, csv_dep, math_dep],
  ),
  include_directories: root_include,
  dependencies: [jansson_dep, csv_dep, math_dep],
)

run_schema = files('run.schema.json')
install_data(run_schema, install_dir: get_option('datadir') / 'meshbw')
