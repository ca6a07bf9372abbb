#include "tests/unit/unit.h"

#include <stdlib.h>

#include "bench/schedule.h"
#include "report/alloc.h"

/* Class 0 within a host. Class 1 between hosts, where a flow takes both hosts' ports. */
static struct path_map make_map(uint32_t count, uint32_t per_host)
{
    size_t pairs = (size_t)count * count, used = 0;
    struct path_map map = {
        .endpoint_count = count,
        .class_of = allocate(pairs, 1),
        .first_resource = allocate(pairs + 1, sizeof(uint32_t)),
        .resource_ids = allocate(2 * pairs, sizeof(uint32_t)),
        .resource_count = count,
    };
    for (size_t i = 0; i < pairs; i++) {
        uint32_t from = i / count / per_host, to = i % count / per_host;
        map.class_of[i] = (int8_t)(from != to);
        if (from != to) {
            map.resource_ids[used++] = from;
            map.resource_ids[used++] = to;
        }
        map.first_resource[i + 1] = used;
    }
    return map;
}

struct outcome {
    size_t rounds, cells, most_between_hosts;
};

/* Also asserts that no cell comes twice, and that no round uses an endpoint or a port twice. */
static struct outcome run(enum pattern pattern, uint32_t count, uint32_t per_host,
                          struct schedule_rules rules)
{
    struct path_map map = make_map(count, per_host);
    struct schedule schedule = schedule_build(pattern, &map, &rules);
    struct outcome outcome = {.rounds = schedule.round_count};
    char *seen = allocate((size_t)count * count, 1);
    for (size_t round = 0; round < schedule.round_count; round++) {
        char *busy = allocate(2, count), *port = busy + count;
        size_t between_hosts = 0;
        assert_true(schedule.first[round] < schedule.first[round + 1]);
        for (size_t i = schedule.first[round]; i < schedule.first[round + 1]; i++) {
            struct pair pair = schedule.pairs[i];
            assert_false(busy[pair.src]++ || busy[pair.dst]++);
            assert_false(seen[pair.src * count + pair.dst]++);
            if (pattern == PATTERN_DUPLEX)
                assert_false(seen[pair.dst * count + pair.src]++);
            outcome.cells += pattern == PATTERN_DUPLEX ? 2 : 1;
            if (pair.src / per_host == pair.dst / per_host)
                continue;
            assert_false(port[pair.src / per_host]++ || port[pair.dst / per_host]++);
            if (++between_hosts > outcome.most_between_hosts)
                outcome.most_between_hosts = between_hosts;
        }
        free(busy);
    }
    free(seen);
    schedule_free(&schedule);
    free(map.class_of);
    free(map.first_resource);
    free(map.resource_ids);
    return outcome;
}

static const struct schedule_rules PLAIN = {.only_class = EVERY_CLASS};

TEST(disjoint_pairs_take_the_fewest_rounds)
{
    for (size_t count = 2; count <= 73; count++) {
        size_t turns = count % 2 ? count : count - 1;
        struct outcome mesh = run(PATTERN_MESH, count, 1, PLAIN);
        struct outcome duplex = run(PATTERN_DUPLEX, count, 1, PLAIN);
        assert_int_equal(mesh.cells, count * (count - 1));
        assert_int_equal(duplex.cells, count * (count - 1));
        assert_int_equal(mesh.rounds, 2 * turns);
        assert_int_equal(duplex.rounds, turns);
    }
}

TEST(endpoints_behind_one_port_take_turns)
{
    struct outcome outcome = run(PATTERN_MESH, 64, 4, PLAIN);
    assert_int_equal(outcome.cells, 64 * 63);
    /* A port carries 4 x 60 flows each way, which no schedule can beat. */
    assert_in_range(outcome.rounds, 480, 480 * 5 / 4);
}

TEST(serial_runs_one_pair_a_round)
{
    struct schedule_rules rules = PLAIN;
    rules.serial = true;
    assert_int_equal(run(PATTERN_MESH, 9, 1, rules).rounds, 72);
}

TEST(a_class_can_be_run_alone_and_limited)
{
    struct schedule_rules rules = {.only_class = 1, .classes[1].limit = 3};
    struct outcome outcome = run(PATTERN_MESH, 32, 2, rules);
    assert_int_equal(outcome.cells, 32 * 30);
    assert_int_equal(outcome.most_between_hosts, 3);
}

TEST(spinning_pairs_wait_for_cores)
{
    const uint32_t one_pair_of_cores[6] = {0};
    struct schedule_rules rules = PLAIN;
    rules.core_of = one_pair_of_cores;
    assert_int_equal(run(PATTERN_MESH, 6, 1, rules).rounds, 10);
    rules.classes[1].needs_cores = true;
    assert_int_equal(run(PATTERN_MESH, 6, 1, rules).rounds, 30);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(disjoint_pairs_take_the_fewest_rounds),
        cmocka_unit_test(endpoints_behind_one_port_take_turns),
        cmocka_unit_test(serial_runs_one_pair_a_round),
        cmocka_unit_test(a_class_can_be_run_alone_and_limited),
        cmocka_unit_test(spinning_pairs_wait_for_cores),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
