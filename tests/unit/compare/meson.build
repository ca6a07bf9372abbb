executable('compare_trials', 'compare_trials.c', dependencies: made_up_dep)
foreach name : ['facts', 'layouts', 'speeds']
  test('compare_' + name, executable(
    'test_' + name, 'test_' + name + '.c', dependencies: [made_up_dep, cmocka_dep],
  ))
endforeach
