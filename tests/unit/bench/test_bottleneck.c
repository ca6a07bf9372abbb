#include "bench/bottleneck.h"
#include "bench/schedule.h"
#include "report/alloc.h"
#include "tests/unit/unit.h"

/* Nodes are dealt to leaves by `leaf_of`, and a leaf's uplink carries `uplink` flows each way. */
struct fabric {
    uint32_t nodes, leaves, uplink;
    bool shuffled;
    uint32_t noise; /* one flow in this many is slowed by chance; 0 for none */
};

static uint32_t leaf_of(const struct fabric *fabric, uint32_t node)
{
    return fabric->shuffled ? node % fabric->leaves : node * fabric->leaves / fabric->nodes;
}

static int find(const struct fabric *fabric, int *group_of)
{
    size_t cells = (size_t)fabric->nodes * fabric->nodes;
    struct path_map map = {.endpoint_count = fabric->nodes,
                           .class_of = allocate(cells, 1),
                           .first_resource = allocate(cells + 1, sizeof(uint32_t))};
    struct schedule schedule =
        schedule_build(PATTERN_MESH, &map, &(struct schedule_rules){.only_class = EVERY_CLASS});
    struct observed_flow *flows = allocate(cells, sizeof *flows);
    for (uint32_t round = 0; round < schedule.round_count; round++) {
        uint32_t leaving[64] = {0}, entering[64] = {0};
        for (int pass = 0; pass < 2; pass++)
            for (size_t i = schedule.first[round]; i < schedule.first[round + 1]; i++) {
                struct pair pair = schedule.pairs[i];
                uint32_t from = leaf_of(fabric, pair.src), to = leaf_of(fabric, pair.dst);
                leaving[from] += !pass && from != to;
                entering[to] += !pass && from != to;
                bool slowed =
                    from != to && (leaving[from] > fabric->uplink || entering[to] > fabric->uplink);
                slowed |= fabric->noise && i * 2654435761U % 4093 % fabric->noise == 0;
                flows[i] = (struct observed_flow){pair.src, pair.dst, round, slowed};
            }
    }
    int count = bottleneck_find(flows, schedule.first[schedule.round_count], fabric->nodes,
                                (uint32_t)schedule.round_count, group_of);
    free(flows);
    schedule_free(&schedule);
    free(map.class_of);
    free(map.first_resource);
    return count;
}

static void test_the_groups_are_the_leaves(void **state)
{
    (void)state;
    static const struct fabric fabrics[] = {
        {4, 2, 1, false, 0},   {8, 2, 1, false, 0},    {8, 2, 1, true, 0},
        {8, 2, 1, false, 30},  {12, 3, 1, false, 0},   {16, 2, 2, false, 0},
        {64, 4, 4, false, 50}, {256, 16, 4, false, 0}, {63, 3, 5, true, 0},
    };
    for (const struct fabric *fabric = fabrics; fabric < fabrics + sizeof fabrics / sizeof *fabrics;
         fabric++) {
        int group_of[256];
        assert_int_equal(find(fabric, group_of), fabric->leaves);
        for (uint32_t a = 0; a < fabric->nodes; a++)
            for (uint32_t b = 0; b < a; b++)
                assert_int_equal(group_of[a] == group_of[b],
                                 leaf_of(fabric, a) == leaf_of(fabric, b));
    }
}

static void test_slowness_with_no_shape_gives_no_group(void **state)
{
    (void)state;
    int group_of[64];
    for (uint32_t noise = 1; noise <= 4; noise++) {
        assert_int_equal(find(&(struct fabric){8, 1, 1, false, noise}, group_of), 0);
        assert_int_equal(find(&(struct fabric){64, 1, 1, false, noise}, group_of), 0);
        assert_int_equal(group_of[0], -1);
    }
}

/* As seen on four shaped hosts, where hosts 0 and 1 share a leaf. */
static void test_the_last_flow_of_a_round_may_have_had_the_link_alone(void **state)
{
    (void)state;
    static const struct observed_flow flows[] = {
        {0, 3, 0, true},  {1, 2, 0, false}, {3, 0, 1, false}, {2, 1, 1, true},
        {1, 3, 2, false}, {2, 0, 2, false}, {3, 1, 3, false}, {0, 2, 3, false},
        {2, 3, 4, false}, {0, 1, 4, false}, {3, 2, 5, false}, {1, 0, 5, false}};
    int group_of[4];
    assert_int_equal(bottleneck_find(flows, 12, 4, 6, group_of), 2);
    assert_memory_equal(group_of, ((int[]){0, 0, 1, 1}), sizeof group_of);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_groups_are_the_leaves),
        cmocka_unit_test(test_the_last_flow_of_a_round_may_have_had_the_link_alone),
        cmocka_unit_test(test_slowness_with_no_shape_gives_no_group),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
