report_sources += files('assets.c', 'axis.c', 'endpoints.c', 'map.c', 'maps.c', 'page.c', 'shades.c')
