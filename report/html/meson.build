report_sources += files('axis.c', 'endpoints.c', 'map.c', 'maps.c', 'page.c', 'shades.c')

embed = find_program('embed')
foreach name, sources : {
  'html_head': ['page/head.html'],
  'html_style': ['page/style.css'],
  # They become one script, in this order.
  'html_script': [
    'page/text.js', 'page/colours.js', 'page/charts.js', 'page/cells.js', 'page/painter.js',
    'page/map.js', 'page/test.js', 'page/verdict.js', 'page/inventory.js', 'page/layouts.js',
    'page/main.js',
  ],
}
  report_sources += custom_target(
    name, input: sources, output: name + '.c', command: [embed, name, '@INPUT@'], capture: true,
  )
endforeach
