bench_sources += files('member.c', 'teams.c')
