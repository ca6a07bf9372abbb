#include "report/cells_load.h"

#include <stdlib.h>

#include "report/alloc.h"
#include "report/cells_loader.h"

bool cells_load_into(struct run *run, struct lines *lines, char why[WHY_BYTES])
{
    struct loader *loader = loader_new(run, false, why);
    uint32_t known_tests = run->test_count;
    bool loaded = loader_take_rows(loader, lines);
    if (loaded && run->pairs.listed && loader->row_count)
        loader_list_pairs(loader);
    loaded = loaded && loader_place_rows(loader);
    for (uint32_t i = 0; loaded && i < run->test_count; i++)
        if (i >= known_tests || (run->pairs.listed && !run->tests[i]->within_endpoint))
            loader_mark_missing(run, run->tests[i]);
    loader_free(loader);
    return loaded;
}

/* With no name, an endpoint is a host of its own: nothing says that it shares one. */
static void give_endpoints(struct loader *loader)
{
    struct run *run = loader->run;
    free(run->endpoints);
    run->endpoints = loader->endpoints;
    run->endpoint_count = run->pairs.endpoint_count = loader->endpoint_count;
    for (uint32_t id = 0; id < run->endpoint_count; id++) {
        struct run_endpoint *endpoint = &run->endpoints[id];
        endpoint->host = endpoint->host ? endpoint->host : format_text("endpoint%u", id);
        endpoint->device = endpoint->device ? endpoint->device : copy_text("");
        endpoint->about = json_object();
    }
}

/* Whether the rows join at least half of all pairs, in either direction. */
static bool is_mesh(const struct loader *loader)
{
    size_t count = loader->endpoint_count, joined = 0;
    if (count > MAX_MESH_ENDPOINTS)
        return false;
    bool *seen = allocate(count * count, sizeof *seen);
    for (const struct held_row *row = loader->rows; row < loader->rows + loader->row_count; row++) {
        bool *mark =
            &seen[row->src < row->dst ? row->src * count + row->dst : row->dst * count + row->src];
        joined += row->src != row->dst && !*mark;
        *mark = true;
    }
    free(seen);
    return !joined || 4 * joined >= count * (count - 1);
}

/* The first id that no row has, or the count of endpoints. */
static uint32_t first_unused_id(const struct loader *loader)
{
    bool *used = allocate(loader->endpoint_count + 1, sizeof *used);
    for (const struct held_row *row = loader->rows; row < loader->rows + loader->row_count; row++)
        used[row->src] = used[row->dst] = true;
    uint32_t id = 0;
    while (used[id])
        id++;
    free(used);
    return id;
}

static bool decide_completeness(struct loader *loader)
{
    struct run *run = loader->run;
    size_t missing = 0;
    for (uint32_t i = 0; i < run->test_count; i++)
        missing += loader_mark_missing(run, run->tests[i]);
    uint32_t unused = first_unused_id(loader);
    bool has_gap = unused < run->endpoint_count;
    if (loader->reader.torn)
        run_note(run, "the file ends in an unfinished line, which is left out; if that line is "
                      "whole, add a newline after it");
    if (has_gap)
        run_note(run, "no row has endpoint %u; ids count from 0, with no gaps", unused);
    if (missing)
        run_note(run,
                 "%zu cell%s no row, and count%s as not run; if the run did not ask for every "
                 "pair, give its folder",
                 missing, missing == 1 ? " has" : "s have", missing == 1 ? "s" : "");
    /* Rows that come in the order of rounds, with some missing, are those of a killed run. */
    run->complete = !loader->reader.torn && !loader->has_not_run && !has_gap &&
                    !(missing && loader->is_shuffled);
    const struct held_row *repeated = loader->repeated;
    return !run->complete || !repeated ||
           explain_line(loader->why, table_path(loader->reader.table), repeated->line,
                        "%.80s from %u to %u has a row already; keep one row for each cell or, "
                        "for a run that was killed, give its folder",
                        loader->tests[repeated->test].name, repeated->src, repeated->dst);
}

struct run *cells_load_alone(struct lines *lines, char why[WHY_BYTES])
{
    struct run *run = run_new(0);
    struct loader *loader = loader_new(run, true, why);
    bool loaded = loader_take_rows(loader, lines);
    give_endpoints(loader);
    if (loaded && !loader->row_count)
        loaded = explain(why, "%.300s has no whole row under its header, so nothing to judge",
                         table_path(loader->reader.table));
    if (loaded && !is_mesh(loader))
        loader_list_pairs(loader);
    loaded = loaded && loader_place_rows(loader) && decide_completeness(loader);
    loader_free(loader);
    if (loaded)
        return run;
    run_free(run);
    return nullptr;
}
