/* Each case plays a link whose true pace is known, as a flawed observer would see it. */
#include "tests/unit/unit.h"

#include <math.h>

#include "bench/sampler.h"
#include "kernels/pattern.h"

static const double PACE = 0.002, BUDGET = 2;
enum { DEPTH = 4 };

struct flaws {
    int bunch;       /* deliveries are seen this many at a time */
    double lateness; /* and up to this many seconds late */
    double noise;    /* a batch's true time varies by this share, either way */
    int stall_at;    /* the link stops for 50 ms before this batch; 0 for never */
};

static struct sampler sampler;

static double uniform(uint64_t *seed)
{
    *seed = pattern_key(*seed, 1);
    return ldexp((double)(*seed >> 11), -53);
}

static struct estimate play(struct flaws flaws, uint64_t seed)
{
    memset(&sampler, 0, sizeof sampler);
    sampler.depth = flaws.bunch;
    double link = 0, seen = 0;
    for (int n = 0;;) {
        for (int i = n; i < n + flaws.bunch; i++)
            link += PACE * (1 + flaws.noise * (2 * uniform(&seed) - 1)) +
                    (i && i == flaws.stall_at ? 0.05 : 0);
        seen = fmax(seen, link + flaws.lateness * uniform(&seed) * uniform(&seed));
        for (int end = n + flaws.bunch; n < end; n++) {
            sampler_add(&sampler, n < DEPTH ? 0 : sampler.delivered[n - DEPTH], seen += 1e-6);
            if (sampler_is_done(&sampler, seen, BUDGET))
                return sampler_estimate(&sampler);
        }
    }
}

static void assert_pace(struct estimate estimate, double tolerance)
{
    assert_float_equal(estimate.seconds / PACE, 1, tolerance);
}

TEST(a_steady_link_needs_six_batches)
{
    struct estimate estimate = play((struct flaws){.bunch = 1, .noise = 0.001}, 1);
    assert_int_equal(sampler.count, 6);
    assert_pace(estimate, 0.002);
    assert_true(estimate.relative > 0 && estimate.relative <= 0.005);
}

TEST(a_noisy_link_gets_more_batches)
{
    assert_pace(play((struct flaws){.bunch = 1, .noise = 0.05}, 1), 0.02);
    assert_true(sampler.count > 20);
}

TEST(a_stall_does_not_move_the_figure)
{
    for (int at = 1; at < 9; at++)
        assert_pace(play((struct flaws){.bunch = 1, .noise = 0.001, .stall_at = at}, at), 0.003);
}

TEST(late_and_bunched_sightings_do_not_move_it)
{
    for (int seed = 0; seed < 100; seed++)
        assert_pace(play((struct flaws){.bunch = 1 + seed % DEPTH, .lateness = 0.001}, seed),
                    0.015);
}

/* Everything had arrived before the observer first looked, so the batches seem to take no time. */
TEST(draining_late_is_never_faster_than_the_link)
{
    memset(&sampler, 0, sizeof sampler);
    for (int i = 0; i < 12; i++)
        sampler_add(&sampler, 0, 12 * PACE + i * 1e-6);
    assert_true(sampler_estimate(&sampler).seconds >= PACE);
}

TEST(the_interval_covers_the_truth)
{
    int covered = 0;
    for (int seed = 0; seed < 400; seed++) {
        struct estimate estimate = play((struct flaws){.bunch = 1, .noise = 0.01}, seed);
        covered += fabs(estimate.seconds - PACE) <= estimate.relative * estimate.seconds;
    }
    assert_in_range(covered, 360, 400);
}

TEST(the_throughput_counts_a_stall_but_not_the_first_wait)
{
    sampler = (struct sampler){.depth = 1};
    for (int i = 1; i <= 101; i++)
        sampler_add(&sampler, 0, 1 + i * PACE + (i > 50 ? 100 * PACE : 0));
    sampler.lead_in = 1000;
    assert_float_equal(sampler_throughput(&sampler).seconds, 2 * PACE, 1e-6);
}

TEST(a_tail_takes_the_nearest_rank)
{
    sampler = (struct sampler){0};
    for (int i = 0; i < 200; i++)
        sampler_add(&sampler, 1000 * i, 1000 * i + 1 + i * 7 % 200);
    struct tail tail = sampler_tail(&sampler);
    assert_float_equal(tail.median.seconds, 100.5, 1e-6);
    assert_float_equal(tail.p99, 198, 1e-6);
    assert_float_equal(tail.maximum, 200, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_link_needs_six_batches),
        cmocka_unit_test(a_noisy_link_gets_more_batches),
        cmocka_unit_test(a_stall_does_not_move_the_figure),
        cmocka_unit_test(late_and_bunched_sightings_do_not_move_it),
        cmocka_unit_test(draining_late_is_never_faster_than_the_link),
        cmocka_unit_test(the_interval_covers_the_truth),
        cmocka_unit_test(the_throughput_counts_a_stall_but_not_the_first_wait),
        cmocka_unit_test(a_tail_takes_the_nearest_rank),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
