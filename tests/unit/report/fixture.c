#include "tests/unit/report/fixture.h"

#include <stdlib.h>

#include "report/alloc.h"

struct run *fixture_run(uint32_t endpoints, uint32_t per_host)
{
    struct run *run = run_new(endpoints);
    run->complete = true;
    for (uint32_t i = 0; i < endpoints; i++) {
        run->endpoints[i].host = format_text("n%u", i / per_host);
        run->endpoints[i].device = format_text("gpu%u", i % per_host);
        json_object_set_new(run->endpoints[i].about, "model", json_string("Model X"));
    }
    return run;
}

static uint32_t direct_label(struct run *run, const char *detail)
{
    return run_label(run, &(struct cell_label){"nvlink", "direct", detail, 64 << 20});
}

struct run_test *fixture_test(struct run *run, const char *name, enum unit unit,
                              bool within_endpoint, float value)
{
    struct run_test *test = run_add_test(run, name, unit, within_endpoint);
    uint32_t label = direct_label(run, unit == UNIT_GBPS ? "" : "half a ping-pong");
    for (size_t i = 0; i < run_cell_count(run, test); i++)
        if (test->cells[i].status == CELL_NOT_RUN)
            test->cells[i] = (struct cell){value, value / 200, label, CELL_OK};
    return test;
}

void fixture_paths(struct run *run)
{
    struct run_paths *paths = &run->paths;
    size_t count = pair_set_size(&run->pairs);
    json_array_append_new(paths->classes,
                          json_pack("{ss ss}", "transport", "nvlink", "class", "direct"));
    for (size_t i = 0; i < run->endpoint_count; i++)
        json_array_append_new(paths->resources,
                              json_pack("{so so}", "host", run_text(run->endpoints[i].host), "name",
                                        run_text(run->endpoints[i].device)));
    paths->class_of = allocate(count, sizeof *paths->class_of);
    paths->first_resource = allocate(count + 1, sizeof *paths->first_resource);
    paths->resource_ids = allocate(2 * count, sizeof *paths->resource_ids);
    uint32_t used = 0;
    for (size_t pair = 0; pair < count; pair++) {
        struct pair ends = pair_set_at(&run->pairs, pair);
        if (ends.src == ends.dst) {
            paths->class_of[pair] = -1;
        } else {
            paths->resource_ids[used++] = ends.src;
            paths->resource_ids[used++] = ends.dst;
        }
        paths->first_resource[pair + 1] = used;
    }
}

void fixture_fail(struct run *run, struct run_test *test, struct pair pair, enum cell_status status,
                  const char *cause)
{
    struct cell *cell = run_cell(run, test, pair.src, pair.dst);
    cell->status = status;
    cell->label = direct_label(run, cause);
}

void fixture_rename_host(struct run *run, uint32_t endpoint, const char *host)
{
    free(run->endpoints[endpoint].host);
    run->endpoints[endpoint].host = copy_text(host);
}
