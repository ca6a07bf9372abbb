#include "tests/unit/unit.h"

#include "bench/odometer.h"

/* It delivers `bunch` batches each `gap` seconds, but none from `stall` to `stall_end`. */
static double pace_between(double start, double end, int bunch, double gap, double stall,
                           double stall_end)
{
    struct odometer odometer = {0};
    struct reading now = {0};
    while (odometer_pace(&odometer) == 0) {
        now.seconds += gap + (now.seconds == stall ? stall_end - stall : 0);
        now.batches += bunch;
        if (odometer.marked == 0 && now.seconds > start)
            odometer_mark(&odometer, start);
        if (odometer.marked == 1 && now.seconds > end)
            odometer_mark(&odometer, end);
        odometer_read(&odometer, now);
    }
    return odometer_pace(&odometer);
}

TEST(moments_between_bunches_give_the_steady_pace)
{
    assert_float_equal(pace_between(0.1, 0.9, 32, 0.25, -1, -1), 0.25 / 32, 1e-9);
    assert_float_equal(pace_between(0.3, 0.4, 32, 0.25, -1, -1), 0.25 / 32, 1e-9);
}

/* Its first and last deliveries would show it at full speed. */
TEST(a_wait_at_either_end_counts)
{
    static const double gap = 0x1p-10;
    assert_float_equal(pace_between(1, 3, 1, gap, 0.5, 2) / gap, 2, 0.01);
    assert_float_equal(pace_between(1, 3, 1, gap, 2, 3.5) / gap, 2, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(moments_between_bunches_give_the_steady_pace),
        cmocka_unit_test(a_wait_at_either_end_counts),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
