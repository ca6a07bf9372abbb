/* cmocka, with the headers that it needs first. */
#ifndef MESHBW_TEST_UNIT_H
#define MESHBW_TEST_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

/* The product has a function of this name. */
#undef fail

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            assert_string_equal(text, part);                                                       \
    } while (0)

#endif
