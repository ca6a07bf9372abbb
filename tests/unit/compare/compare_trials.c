/*
 * Counts compare's misses and false alarms on made-up pairs of runs, and times it on large ones.
 * Prints "name,value,unit" lines for scripts/benchmark. With -v it also lists each wrong verdict.
 */
#include <string.h>
#include <time.h>

#include "report/compare/comparison.h"
#include "report/verdict/tools.h"
#include "tests/unit/report/made_up.h"

enum { TRIALS = 100 };

static bool verbose;

static struct comparison *compare(const struct run *before, const struct run *after)
{
    char why[WHY_BYTES];
    return comparison_new(before, after, &(struct compare_rules){0}, why);
}

static bool is_judged_rightly(struct made_up cluster, struct plant plant, const char *expected)
{
    struct run *before = made_up_run(&cluster);
    cluster.seed = ~cluster.seed;
    cluster.plants[0] = plant;
    struct run *after = made_up_run(&cluster);
    struct comparison *comparison = compare(before, after);
    const char *found = made_up_list(comparison->verdict, "fault");
    bool right = !strcmp(found, expected);
    if (!right && verbose)
        fprintf(stderr, "seed %d: '%s', not '%s'\n", (int)~cluster.seed, found, expected);
    comparison_free(comparison);
    run_free(before);
    run_free(after);
    return right;
}

/* The trials take turns: one test and three, and latency that follows the rate or does not. */
static void count_wrong(const char *name, struct made_up cluster, struct plant plant,
                        const char *expected)
{
    int wrong = 0;
    for (int trial = 0; trial < TRIALS; trial++, cluster.seed++) {
        cluster.product = trial & 1;
        cluster.write_only = trial & 2;
        wrong += !is_judged_rightly(cluster, plant, expected);
    }
    printf("%s; %u%s,%g,%%\n", name, cluster.endpoints, cluster.hiccups > 0 ? " busy" : "",
           100.0 * wrong / TRIALS);
    fflush(stdout);
}

static void time_mesh(uint32_t endpoints)
{
    struct made_up cluster = {endpoints, 8, .write_only = true};
    struct run *before = made_up_run(&cluster);
    cluster.seed++;
    cluster.plants[0] = (struct plant){ONLY(5), ANY, 0.97};
    struct run *after = made_up_run(&cluster);
    clock_t start = clock();
    comparison_free(compare(before, after));
    printf("time a cell; %u,%g,ns\n", endpoints,
           1e9 * (double)(clock() - start) / CLOCKS_PER_SEC / endpoints / endpoints);
    run_free(before);
    run_free(after);
}

int main(int count, char **arguments)
{
    verbose = count > 1 && !strcmp(arguments[count - 1], "-v");
    uint64_t seed = count > 1 ? strtoull(arguments[1], nullptr, 10) : 0;
    const struct made_up clusters[] = {
        {4, 1, .seed = seed},
        {8, 8, .seed = seed},
        {72, 4, .seed = seed},
        {4, 1, .seed = seed, .hiccups = 0.03, .path = "tcp"},
        {8, 1, .seed = seed, .hiccups = 0.03, .path = "tcp"},
        {72, 4, .seed = seed, .hiccups = 0.03},
    };
    for (size_t i = 0; i < sizeof clusters / sizeof *clusters; i++)
        count_wrong("false alarms", clusters[i], (struct plant){0}, "");
    for (size_t i = 1; i <= 2; i++) {
        count_wrong("sender 3% down missed", clusters[i], (struct plant){ONLY(5), ANY, 0.97},
                    "regression endpoint tx 5");

        count_wrong("link 10% down missed", clusters[i], (struct plant){ONLY(1), ONLY(6), 0.9},
                    "regression link tx 1,6");
    }
    count_wrong("endpoint 3% down missed", clusters[2],
                (struct plant){ONLY(5), ANY, 0.97, .both_ways = true},
                "regression endpoint both 5");
    count_wrong("uplink 3% down missed", clusters[2],
                (struct plant){{0, 23}, {24, 71}, 0.97, .both_ways = true},
                "regression group both 0-23");
    count_wrong("host 3% down missed", clusters[2],
                (struct plant){{8, 11}, ANY, 0.97, .both_ways = true}, "regression host both 8-11");
    count_wrong("fabric 2% down missed", clusters[2], (struct plant){ANY, ANY, 0.98},
                "regression fabric both");
    time_mesh(1024);
    if (!verbose)
        time_mesh(4096);
    return 0;
}
