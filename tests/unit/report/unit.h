/* cmocka, what it needs before it, and assertions on text. */
#ifndef MESHBW_TESTS_REPORT_UNIT_H
#define MESHBW_TESTS_REPORT_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "report/alloc.h"
#include "tests/unit/report/fixture.h"

#define TEST(name) static void name(void **state __attribute__((unused)))

static inline void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("'%s' is not in:\n%s", part, text);
}

static inline void assert_json(const json_t *actual, const char *expected_text)
{
    json_t *expected = json_loads(expected_text, JSON_DECODE_ANY, NULL);
    if (!json_equal(actual, expected))
        fail_msg("expected %s\ngot %s", expected_text, json_dumps(actual, JSON_ENCODE_ANY));
    json_decref(expected);
}

#endif
