/* What the tests of report/ share. */
#ifndef MESHBW_TESTS_REPORT_UNIT_H
#define MESHBW_TESTS_REPORT_UNIT_H

#include "tests/unit/unit.h"

#include "report/alloc.h"
#include "tests/unit/report/fixture.h"

static inline void assert_json(const json_t *actual, const char *expected_text)
{
    json_t *expected = json_loads(expected_text, JSON_DECODE_ANY, nullptr);
    if (!json_equal(actual, expected))
        fail_msg("expected %s\ngot %s", expected_text, json_dumps(actual, JSON_ENCODE_ANY));
    json_decref(expected);
}

#endif
