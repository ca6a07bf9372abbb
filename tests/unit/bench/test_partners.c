#include "bench/partners.h"
#include "bench/schedule.h"
#include "report/alloc.h"
#include "tests/unit/unit.h"

struct cluster {
    uint32_t endpoints, per_host, per_rack, partners;
};

/* The same host, the same rack, or neither. */
static int kind_of(void *context, struct pair pair)
{
    const struct cluster *cluster = context;
    return (pair.src / cluster->per_host != pair.dst / cluster->per_host) +
           (pair.src / cluster->per_rack != pair.dst / cluster->per_rack);
}

static struct pair_set choose(struct cluster *cluster)
{
    uint32_t *order = allocate(cluster->endpoints, sizeof *order);
    for (uint32_t id = 0; id < cluster->endpoints; id++)
        order[id] = id;
    size_t count;
    struct pair *pairs = partners_choose(
        &(struct partner_rules){cluster->endpoints, cluster->partners, order, kind_of, cluster},
        &count);
    struct pair_set set =
        pair_set_with(&(struct pair_set){.endpoint_count = cluster->endpoints}, pairs, count);
    assert_int_equal(pair_set_size(&set), 2 * count);
    free(pairs);
    free(order);
    return set;
}

static size_t count_rounds(const struct pair_set *set)
{
    struct path_map map = {.endpoint_count = set->endpoint_count,
                           .listed = set,
                           .class_of = allocate(pair_set_size(set), 1),
                           .first_resource = allocate(pair_set_size(set) + 1, sizeof(uint32_t))};
    struct schedule schedule =
        schedule_build(PATTERN_MESH, &map, &(struct schedule_rules){.only_class = EVERY_CLASS});
    size_t rounds = schedule.round_count;
    assert_int_equal(schedule.first[rounds], pair_set_size(set));
    schedule_free(&schedule);
    free(map.class_of);
    free(map.first_resource);
    return rounds;
}

static void test_every_endpoint_has_every_kind_of_partner_in_few_rounds(void **state)
{
    (void)state;
    static struct cluster clusters[] = {
        {24, 4, 12, 3},
        {27, 3, 9, 5},
        {576, 4, 72, 8},
        {1000, 8, 200, 1},
        {MAX_ENDPOINTS, 8, 512, 8},
    };
    for (struct cluster *cluster = clusters;
         cluster < clusters + sizeof clusters / sizeof *clusters; cluster++) {
        struct pair_set set = choose(cluster);
        uint32_t least = cluster->partners < 3 ? 3 : cluster->partners;
        for (uint32_t id = 0; id < cluster->endpoints; id++) {
            unsigned kinds = 0;
            for (size_t i = pair_set_row(&set, id); i < pair_set_row(&set, id + 1); i++)
                kinds |= 1U << kind_of(cluster, set.listed[i]);
            assert_int_equal(kinds, 7);
            assert_in_range(pair_set_row(&set, id + 1) - pair_set_row(&set, id), least, least + 2);
        }
        assert_in_range(count_rounds(&set), 2 * least, 4 * least + 2);
        pair_set_free(&set);
    }
}

static void test_a_lone_endpoint_is_not_made_everyones_partner(void **state)
{
    (void)state;
    struct cluster cluster = {73, 4, 72, 4};
    struct pair_set set = choose(&cluster);
    assert_in_range(pair_set_row(&set, 73) - pair_set_row(&set, 72), 4, 10);
    pair_set_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_endpoint_has_every_kind_of_partner_in_few_rounds),
        cmocka_unit_test(test_a_lone_endpoint_is_not_made_everyones_partner),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
