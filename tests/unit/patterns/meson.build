test('patterns_draw', executable('test_draw', 'test_draw.c', dependencies: [bench_dep, cmocka_dep]))
test('patterns_flows_file', executable(
  'test_flows_file', 'test_flows_file.c', link_with: report_fixture,
  dependencies: [bench_dep, cmocka_dep],
))
test('patterns_verdict', executable(
  'test_under_load', 'test_under_load.c', dependencies: [made_up_dep, cmocka_dep],
))
test('patterns_lane', executable('test_lane', 'test_lane.c', dependencies: [bench_dep, cmocka_dep]))
test('patterns_odometer', executable(
  'test_odometer', 'test_odometer.c', dependencies: [bench_dep, cmocka_dep],
))
