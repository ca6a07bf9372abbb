# Preloaded into programs that were built with no sanitizer.
shared_module('many_cores', 'many_cores.c', override_options: ['b_sanitize=none'])
