/* The flows of each pattern, on full meshes. */
#include "tests/unit/unit.h"

#include "bench/patterns/draw.h"

enum { MOST = 200 };

static uint32_t count, host_of[MOST];
static uint16_t turns[MOST * MOST];
static char why[WHY_BYTES];

static bool draw(enum pattern pattern, uint32_t endpoints, uint32_t per_host, uint64_t seed)
{
    static uint8_t fitness[MOST * MOST];
    count = endpoints;
    memset(turns, 0, sizeof turns);
    for (uint32_t i = 0; i < count; i++)
        host_of[i] = i / per_host;
    for (uint32_t i = 0; i < count * count; i++)
        fitness[i] = host_of[i / count] == host_of[i % count] ? FITNESS_POOR : FITNESS_GOOD;
    struct drawing drawing = {.pairs = &(struct pair_set){.endpoint_count = count},
                              .host_of = host_of,
                              .fitness = fitness,
                              .seed = seed,
                              .turns = turns};
    return draw_pattern(&drawing, pattern, 1, why);
}

static uint16_t turn_of(uint32_t src, uint32_t dst)
{
    return turns[src * count + dst];
}

static uint32_t flows_at(uint32_t endpoint, uint16_t turn, bool out)
{
    uint32_t flows = 0;
    for (uint32_t peer = 0; peer < count; peer++)
        flows += (out ? turn_of(endpoint, peer) : turn_of(peer, endpoint)) == turn;
    return flows;
}

static uint32_t target_of(uint32_t src, uint16_t turn)
{
    uint32_t dst = 0;
    while (dst < count && turn_of(src, dst) != turn)
        dst++;
    assert_true(dst < count);
    return dst;
}

TEST(a_random_bisection_pairs_endpoints_of_different_hosts)
{
    assert_true(draw(PATTERN_BISECT_RANDOM, 72, 4, 1));
    for (uint16_t turn = 1; turn <= 3; turn++) {
        uint32_t paired = 0;
        for (uint32_t i = 0; i < count; i++) {
            assert_in_range(flows_at(i, turn, true), 0, 1);
            if (!flows_at(i, turn, true))
                continue;
            paired++;
            assert_int_equal(target_of(target_of(i, turn), turn), i);
            assert_int_not_equal(host_of[target_of(i, turn)], host_of[i]);
        }
        /* Only the endpoints of one host can be left over. */
        assert_in_range(paired, 68, 72);
    }
}

TEST(on_one_host_it_pairs_that_hosts_endpoints)
{
    assert_true(draw(PATTERN_BISECT_RANDOM, 8, 8, 1));
    for (uint32_t i = 0; i < count; i++)
        assert_int_equal(flows_at(i, 1, true), 1);
}

TEST(a_random_ring_visits_every_endpoint_before_it_closes)
{
    assert_true(draw(PATTERN_RING_RANDOM, 31, 1, 2));
    for (uint16_t turn = 1; turn <= 3; turn++) {
        uint32_t steps = 1;
        for (uint32_t at = target_of(0, turn); at && steps <= count; at = target_of(at, turn))
            steps++;
        assert_int_equal(steps, count);
    }
}

TEST(a_permutation_gives_each_endpoint_one_flow_each_way)
{
    static const uint32_t sizes[][2] = {{2, 1}, {3, 2}, {MOST, 3}}; /* endpoints, turns */
    for (int size = 0; size < 3; size++) {
        assert_true(draw(PATTERN_PERMUTATION, sizes[size][0], 1, 3));
        for (uint16_t turn = 1; turn <= 3; turn++)
            for (uint32_t i = 0; i < 2 * count; i++)
                assert_int_equal(flows_at(i / 2, turn, i % 2), turn <= sizes[size][1]);
    }
}

TEST(in_an_incast_each_endpoint_receives_in_one_turn)
{
    assert_true(draw(PATTERN_INCAST, 72, 1, 4));
    for (uint32_t i = 0; i < count; i++) {
        uint32_t receiving = 0;
        for (uint16_t turn = 1; turn <= 9; turn++) {
            uint32_t in = flows_at(i, turn, false);
            receiving += in > 0;
            assert_int_equal(in + 8 * flows_at(i, turn, true), 8);
        }
        assert_int_equal(receiving, 1);
    }
}

TEST(the_seed_decides_the_flows)
{
    static uint16_t first[MOST * MOST];
    draw(PATTERN_PERMUTATION, 16, 1, 5);
    memcpy(first, turns, sizeof first);
    draw(PATTERN_PERMUTATION, 16, 1, 5);
    assert_memory_equal(first, turns, sizeof first);
    draw(PATTERN_PERMUTATION, 16, 1, 6);
    assert_memory_not_equal(first, turns, sizeof first);
}

TEST(a_fan_is_no_wider_than_an_endpoint_can_connect)
{
    assert_true(draw(PATTERN_FAN_IN, MOST, 1, 0));
    assert_int_equal(flows_at(7, 8, false), MAX_PEERS);
    assert_true(draw(PATTERN_ALL_TO_ALL, MAX_PEERS + 1, 1, 0));
    assert_int_equal(flows_at(7, 1, true), MAX_PEERS);
}

TEST(an_odd_bisection_is_a_shift)
{
    assert_true(draw(PATTERN_BISECT, 5, 1, 0));
    for (uint32_t i = 0; i < count; i++)
        assert_int_equal(target_of(i, 1), (i + 3) % 5);
}

TEST(a_ring_is_refused_where_its_pairs_are_not_listed)
{
    struct pair_set listed =
        pair_set_with(&(struct pair_set){.endpoint_count = 4}, (struct pair[]){{0, 1}, {2, 3}}, 2);
    struct drawing drawing = {.pairs = &listed, .turns = memset(turns, 0, sizeof turns)};
    assert_false(draw_pattern(&drawing, PATTERN_RING, 1, why));
    assert_contains(why, "--peers");
    pair_set_free(&listed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_random_bisection_pairs_endpoints_of_different_hosts),
        cmocka_unit_test(on_one_host_it_pairs_that_hosts_endpoints),
        cmocka_unit_test(a_random_ring_visits_every_endpoint_before_it_closes),
        cmocka_unit_test(a_permutation_gives_each_endpoint_one_flow_each_way),
        cmocka_unit_test(in_an_incast_each_endpoint_receives_in_one_turn),
        cmocka_unit_test(the_seed_decides_the_flows),
        cmocka_unit_test(a_fan_is_no_wider_than_an_endpoint_can_connect),
        cmocka_unit_test(an_odd_bisection_is_a_shift),
        cmocka_unit_test(a_ring_is_refused_where_its_pairs_are_not_listed),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
