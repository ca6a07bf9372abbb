/* cmocka, what it needs before it, and an assertion on text. */
#ifndef MESHBW_TESTS_UNIT_H
#define MESHBW_TESTS_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* The plugin header has a function of this name, which cmocka's fail_msg() would call. */
#undef fail
#undef fail_msg
#define fail_msg(format, ...) (print_error(format "\n", __VA_ARGS__), _fail(__FILE__, __LINE__))

/* _fail() never returns, which its declaration does not tell the analyser. */
#undef assert_non_null
#define assert_non_null(pointer) ((pointer) ? (void)0 : (fail_msg("%s is null", #pointer), abort()))

#define TEST(name) static void name(void **)

static inline void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("'%s' is not in:\n%s", part, text);
}

#endif
