cmocka_dep = dependency('cmocka')

subdir('doubles')
subdir('gpu')
subdir('unit')
subdir('crowd')
subdir('launchers')
