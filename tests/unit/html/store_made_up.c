/* Stores a made-up run of any size, for the tests and benchmarks of its page. */
#include <stdlib.h>
#include <string.h>

#include "report/store.h"
#include "report/verdict.h"
#include "tests/unit/report/made_up.h"

enum { PER_HOST = 4, PER_RACK = 72 };

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("usage: store_made_up ENDPOINTS PARTNERS healthy|faulty FOLDER\n"
              "With 0 partners it is a full mesh. In a faulty run of N endpoints, N/2 sends 5% "
              "slow, 1 to N-2 runs at half rate, and N-1 to 0 times out.\n",
              stderr);
        return 2;
    }
    uint32_t count = (uint32_t)strtoul(argv[1], nullptr, 10);
    struct made_up cluster = {.endpoints = count,
                              .per_host = PER_HOST,
                              .partners = (uint32_t)strtoul(argv[2], nullptr, 10)};
    if (!strcmp(argv[3], "faulty")) {
        cluster.seed = 1;
        cluster.plants[0] = (struct plant){ONLY(count / 2), ANY, 0.95};
        cluster.plants[1] = (struct plant){ONLY(1), ONLY(count - 2), 0.5};
        cluster.plants[2] = (struct plant){ONLY(count - 1), ONLY(0), .status = CELL_TIMEOUT};
    }
    struct run *run = made_up_run(&cluster);
    for (uint32_t i = 0; i < count; i++)
        json_object_update_new(run->endpoints[i].about,
                               json_pack("{ss so so}", "model", "made up", "serial",
                                         json_sprintf("S%06u", i), "domain",
                                         json_sprintf("rack%u", i / PER_RACK)));
    verdict_judge(run);
    char why[WHY_BYTES];
    struct store *store = store_create(argv[4], run, why);
    bool stored = store && store_finish(store, run, why);
    if (!stored)
        fprintf(stderr, "%s\n", why);
    run_free(run);
    return stored ? 0 : 2;
}
