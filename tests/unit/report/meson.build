report_fixture = static_library('report_fixture', 'fixture.c', dependencies: report_dep)

foreach name : ['limits', 'load', 'order', 'run', 'store', 'table', 'text', 'topology']
  test('report_' + name, executable(
    'test_' + name, 'test_' + name + '.c',
    link_with: report_fixture, dependencies: [report_dep, cmocka_dep],
  ))
endforeach

sample_run = executable(
  'sample_run', 'sample_run.c', link_with: report_fixture, dependencies: report_dep,
)
test('report_format', find_program('check_format.py'), args: [sample_run, run_schema])

made_up = static_library('made_up', 'made_up.c', link_with: report_fixture, dependencies: report_dep)
# A made-up run gives only the fields that matter to its case.
made_up_dep = declare_dependency(
  link_with: made_up, dependencies: report_dep, compile_args: '-Wno-missing-field-initializers',
)
executable('verdict_trials', 'verdict_trials.c', dependencies: made_up_dep)
foreach name : ['verdict', 'verdict_facts', 'verdict_speeds']
  test('report_' + name, executable(
    'test_' + name, 'test_' + name + '.c', dependencies: [made_up_dep, cmocka_dep],
  ))
endforeach
