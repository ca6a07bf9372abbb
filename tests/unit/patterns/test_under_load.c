/* Made-up loaded tests beside a healthy mesh of 400 GB/s. */
#include "tests/unit/report/verdict_unit.h"

enum { COUNT = 16 };

static struct run *run;
static struct run_test *loaded;

static void start(const char *name, const char *path, uint32_t count)
{
    run_free(run);
    run = MADE_UP(count, .write_only = true, .path = path);
    loaded = run_add_test(run, name, UNIT_GBPS, false);
    for (size_t i = 0; i < run_cell_count(run, loaded); i++)
        loaded->cells[i].status = CELL_ABSENT;
}

static void add_flow(uint32_t src, uint32_t dst, uint32_t turn, float value)
{
    struct cell *cell = run_cell(run, loaded, src, dst);
    *cell = (struct cell){value, 1, run_cell(run, run->tests[0], src, dst)->label, CELL_OK};
    run_set_turn(run, loaded, (size_t)(cell - loaded->cells), (uint16_t)turn);
}

static void start_incast(const char *path, float total)
{
    start("all_to_one_write", path, COUNT);
    for (struct pair_walk at = {.set = &run->pairs}; pair_walk_next(&at);)
        if (at.pair.src != at.pair.dst)
            add_flow(at.pair.src, at.pair.dst, at.pair.dst + 1, total / (COUNT - 1));
}

static void start_bisection_of(uint32_t count, const char *path, float each)
{
    start("bisect_random_write", path, count);
    for (uint32_t turn = 1; turn <= 3; turn++)
        for (uint32_t i = 0; i < count; i++)
            add_flow(i, i ^ (4 * turn), turn, each);
}

static void start_bisection(const char *path, float each)
{
    start_bisection_of(COUNT, path, each);
}

static void scale(struct range src, struct range dst, float factor)
{
    for (struct pair_walk at = {.set = &run->pairs}; pair_walk_next(&at);)
        if (at.pair.src >= src.first && at.pair.src <= src.last && at.pair.dst >= dst.first &&
            at.pair.dst <= dst.last)
            loaded->cells[at.number].value *= factor;
}

static void assert_findings(const char *faults, const char *notes)
{
    assert_faults(run, faults);
    assert_notes(run, notes);
}

TEST(flows_that_share_a_port_unevenly_are_healthy)
{
    start_incast("roce", 380);
    scale(RANGE(0, 7), ANY, 0.1F);
    scale(RANGE(8, 15), ANY, 1.9F);
    assert_findings("", "");
}

TEST(a_port_that_collapses_is_named_and_many_are_the_fabric)
{
    start_incast("roce", 400);
    scale(ANY, ONLY(5), 0.3F);
    assert_findings("congestion endpoint rx 5", "");
    start_incast("roce", 120);
    assert_findings("congestion fabric both", "");
}

TEST(tcp_may_lose_more_before_it_is_a_fault)
{
    start_incast("tcp", 120);
    assert_findings("", "");
    start_incast("tcp", 60);
    assert_findings("congestion fabric both", "");
}

TEST(a_bisection_may_lose_a_little_to_the_other_way)
{
    start_bisection("roce", 360);
    assert_findings("", "");
}

TEST(a_slow_bisection_is_a_note_until_it_breaks_the_sites_ratio)
{
    start_bisection("roce", 200);
    assert_findings("", "congestion fabric both");
    set_json(run->about, "criteria", "{\"oversubscription\": 2}");
    assert_findings("", "congestion fabric both");
    set_json(run->about, "criteria", "{\"oversubscription\": 1}");
    assert_findings("congestion fabric both", "");
}

TEST(a_collapse_that_the_mesh_does_not_explain_is_a_fault)
{
    start_bisection("roce", 100);
    assert_findings("", "congestion fabric both");
    set_json(run->tests[0]->parameters, "contention", "[]");
    assert_findings("congestion fabric both", "");
    set_json(run->tests[0]->parameters, "contention", "[{\"class\": \"roce\"}]");
    assert_faults(run, "");
}

TEST(an_endpoint_that_is_slow_only_under_load_is_named)
{
    start_bisection("roce", 400);
    scale(ONLY(3), ANY, 0.5F);
    assert_findings("congestion endpoint tx 3", "");
}

TEST(flows_that_collide_are_a_note)
{
    start_bisection("roce", 400);
    scale(RANGE(0, 3), RANGE(4, 7), 0.5F);
    assert_findings("", "congestion fabric both");
    assert_contains(text_at(first_finding(run), "message"), "4 of 48 flows");
}

/* One flow in 12 collides, so 256 ends have a chance of 1 in 7 that one has three of them. */
TEST(in_a_large_fabric_an_endpoint_may_be_unlucky_three_times)
{
    start_bisection_of(128, "roce", 400);
    for (uint32_t i = 64; i < 96; i++)
        run_cell(run, loaded, i, i ^ 4)->value /= 2;
    scale(ONLY(3), ANY, 0.5F);
    assert_findings("", "congestion fabric both");
    scale(ONLY(3), ANY, 0.5F);
    assert_findings("congestion endpoint tx 3", "");
}

TEST(tcp_on_too_few_cores_says_nothing_of_the_fabric)
{
    start_bisection("tcp", 100);
    set_json(loaded->parameters, "crowded", "true");
    assert_findings("", "");
    set_json(loaded->parameters, "crowded", "false");
    assert_findings("", "congestion fabric both");
}

TEST(a_flow_that_fails_only_under_load_is_a_fault)
{
    start_bisection("roce", 400);
    run_cell(run, loaded, 1, 5)->status = CELL_TIMEOUT;
    assert_faults(run, "unreachable link tx 1,5");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flows_that_share_a_port_unevenly_are_healthy),
        cmocka_unit_test(a_port_that_collapses_is_named_and_many_are_the_fabric),
        cmocka_unit_test(tcp_may_lose_more_before_it_is_a_fault),
        cmocka_unit_test(a_bisection_may_lose_a_little_to_the_other_way),
        cmocka_unit_test(a_slow_bisection_is_a_note_until_it_breaks_the_sites_ratio),
        cmocka_unit_test(a_collapse_that_the_mesh_does_not_explain_is_a_fault),
        cmocka_unit_test(an_endpoint_that_is_slow_only_under_load_is_named),
        cmocka_unit_test(flows_that_collide_are_a_note),
        cmocka_unit_test(in_a_large_fabric_an_endpoint_may_be_unlucky_three_times),
        cmocka_unit_test(tcp_on_too_few_cores_says_nothing_of_the_fabric),
        cmocka_unit_test(a_flow_that_fails_only_under_load_is_a_fault),
    };
    int failed = cmocka_run_group_tests(tests, nullptr, nullptr);
    run_free(run);
    return failed;
}
