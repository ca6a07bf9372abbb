#include "tests/unit/unit.h"

#include "bench/driver.h"

static double patience(bool in_driver, bool competes)
{
    static struct command begin = {.timeout = 200};
    begin.round.flows[0].flow = (struct flow){.message_bytes = 4096, .competes = competes};
    return driver_patience(&(struct driver){.in_driver = in_driver}, &begin);
}

TEST(a_ping_that_shares_a_loaded_link_gets_a_quarter_of_the_timeout_more)
{
    assert_float_equal(patience(true, true), PATIENCE + 50, 0.1);
    assert_float_equal(patience(true, false), PATIENCE, 0.1);
    assert_float_equal(patience(false, true), PATIENCE, 0.1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_ping_that_shares_a_loaded_link_gets_a_quarter_of_the_timeout_more),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
