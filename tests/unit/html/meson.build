executable('store_made_up', 'store_made_up.c', dependencies: made_up_dep)
