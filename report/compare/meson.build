report_sources += files(
  # Which things are the same ones.
  'fit.c', 'matching.c', 'ways.c',
  # What changed.
  'comparison.c', 'congestion.c', 'devices.c', 'differences.c', 'health.c', 'inquiry.c',
  'outcomes.c', 'routes.c', 'shifts.c', 'speeds.c', 'totals.c', 'trial.c',
  # The result.
  'conclusion.c', 'layout_rows.c', 'layouts.c', 'text.c',
)
