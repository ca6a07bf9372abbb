executable('store_made_up', 'store_made_up.c', dependencies: made_up_dep)

test('html_page', executable(
  'test_page', 'test_page.c', dependencies: [made_up_dep, cmocka_dep],
))
