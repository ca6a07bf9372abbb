#include "report/cells_loader.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/escape.h"
#include "report/room.h"

static bool take_name(struct loader *loader, uint32_t id, char **known, const char *name)
{
    if (!*known && *name)
        *known = copy_text(name);
    if (!*name || !strcasecmp(*known, name))
        return true;
    char *as_written = escape_text(*known, KEEP_PRINTABLE);
    bool same = !strcmp(as_written, name);
    free(as_written);
    return same || table_fail(loader->reader.table, loader->why,
                              "endpoint %u is '%.80s' here, and was '%.80s'; rows of different "
                              "runs must not be mixed",
                              id, name, *known);
}

static bool take_endpoint(struct loader *loader, uint32_t id, const char *host, const char *device)
{
    if (id >= loader->endpoint_count && !loader->is_alone)
        return table_fail(loader->reader.table, loader->why,
                          "run.json has no endpoint %u; rows of different runs must not be mixed",
                          id);
    if (id >= loader->endpoint_count)
        loader->endpoint_count = id + 1;
    return take_name(loader, id, &loader->endpoints[id].host, host) &&
           take_name(loader, id, &loader->endpoints[id].device, device);
}

static struct named_test *take_test(struct loader *loader, const struct cell_row *row)
{
    uint32_t at = loader->last_test;
    if (at >= loader->test_count || strcasecmp(loader->tests[at].name, row->test) != 0)
        for (at = 0; at < loader->test_count && strcasecmp(loader->tests[at].name, row->test) != 0;)
            at++;
    if (at == RUN_MOST_TESTS) {
        table_fail(loader->reader.table, loader->why, "a run may have at most %d tests",
                   RUN_MOST_TESTS);
        return nullptr;
    }
    struct named_test *named = &loader->tests[loader->last_test = at];
    if (at == loader->test_count) {
        struct run_test *test = run_find_test(loader->run, row->test);
        *named = (struct named_test){copy_text(row->test), test ? test->unit : row->unit, test,
                                     false, -1};
        loader->test_count++;
    }
    if (named->unit == row->unit)
        return named;
    table_fail(loader->reader.table, loader->why,
               "%.80s is in %s here, and was in %s; use one unit", row->test, unit_name(row->unit),
               unit_name(named->unit));
    return nullptr;
}

static bool take_row(struct loader *loader, struct cell_row *row)
{
    struct pair pair = row->pair;
    struct named_test *named = take_test(loader, row);
    if (!named || !take_endpoint(loader, pair.src, row->hosts[0], row->devices[0]) ||
        !take_endpoint(loader, pair.dst, row->hosts[1], row->devices[1]))
        return false;
    if (named->test && named->test->within_endpoint != (pair.src == pair.dst))
        return table_fail(loader->reader.table, loader->why,
                          "in run.json, %.80s has no cell from %u to %u; remove the row", row->test,
                          pair.src, pair.dst);
    row->cell.label = run_label(loader->run, &row->label);
    struct cell *cell =
        named->test ? run_cell(loader->run, named->test, pair.src, pair.dst) : nullptr;
    if (cell) {
        *cell = row->cell;
        return true;
    }
    int64_t place = (int64_t)pair.src * MAX_ENDPOINTS + pair.dst;
    loader->is_shuffled |= place <= named->last_place;
    named->last_place = place;
    named->joins_endpoints |= pair.src != pair.dst;
    loader->rows =
        with_room(loader->rows, &loader->row_capacity, loader->row_count, sizeof *loader->rows);
    loader->rows[loader->row_count++] =
        (struct held_row){row->cell,
                          (uint32_t)table_line(loader->reader.table),
                          (uint16_t)pair.src,
                          (uint16_t)pair.dst,
                          (uint16_t)loader->last_test,
                          row->turn};
    return true;
}

bool loader_take_rows(struct loader *loader, struct lines *lines)
{
    if (!cells_csv_open(lines, !loader->is_alone, &loader->reader, loader->why))
        return false;
    struct cell_row row;
    enum read_step step;
    while ((step = cells_csv_next(&loader->reader, &row, loader->why)) == READ_MORE)
        if (!take_row(loader, &row))
            return false;
    return step == READ_END;
}

void loader_list_pairs(struct loader *loader)
{
    struct pair *pairs = allocate(loader->row_count, sizeof *pairs);
    for (size_t i = 0; i < loader->row_count; i++)
        pairs[i] = (struct pair){loader->rows[i].src, loader->rows[i].dst};
    run_add_pairs(loader->run, pairs, loader->row_count);
    free(pairs);
}

/* Their cells start absent. Many tests with a row each must not take a matrix each. */
static bool add_tests(struct loader *loader)
{
    enum { CELLS_FOR_A_ROW = 64, FREE_CELLS = MAX_MESH_ENDPOINTS * MAX_MESH_ENDPOINTS };
    size_t cells = 0;
    for (struct named_test *named = loader->tests; named < loader->tests + loader->test_count;
         named++) {
        if (named->test)
            continue;
        named->test =
            run_adopt_test(loader->run, named->name, named->unit, !named->joins_endpoints, nullptr);
        size_t count = run_cell_count(loader->run, named->test);
        cells += count;
        if (cells > FREE_CELLS + CELLS_FOR_A_ROW * loader->row_count)
            return explain(loader->why, "%.300s has %u tests, with too few rows to judge",
                           table_path(loader->reader.table), loader->test_count);
        named->test->cells = allocate(count, sizeof(struct cell));
    }
    return true;
}

bool loader_place_rows(struct loader *loader)
{
    if (!add_tests(loader))
        return false;
    for (const struct held_row *row = loader->rows; row < loader->rows + loader->row_count; row++) {
        struct run_test *test = loader->tests[row->test].test;
        if (!test->within_endpoint && row->src == row->dst) {
            /* Other tools print a matrix's diagonal, which is no link. */
            if (cell_status_is_fault(row->cell.status))
                return explain_line(loader->why, table_path(loader->reader.table), row->line,
                                    "%.80s joins endpoints, and this row has only one; give it a "
                                    "test of its own",
                                    test->name);
            run_note(loader->run, "%s: rows from an endpoint to itself are left out", test->name);
            continue;
        }
        struct cell *cell = run_cell(loader->run, test, row->src, row->dst);
        if (cell->status != CELL_ABSENT && !loader->repeated)
            loader->repeated = row;
        loader->has_not_run |= row->cell.status == CELL_NOT_RUN;
        *cell = row->cell;
        if (row->turn)
            run_set_turn(loader->run, test, (size_t)(cell - test->cells), row->turn);
    }
    return true;
}

/* In a list, only the way back of a row is known to be wanted. In a loaded test, no other is. */
size_t loader_mark_missing(const struct run *run, struct run_test *test)
{
    size_t missing = 0;
    if (test_is_loaded(test))
        return 0;
    for (size_t i = 0, count = run_cell_count(run, test); i < count; i++) {
        if (test->cells[i].status != CELL_ABSENT)
            continue;
        struct pair pair = run_cell_pair(run, test, i);
        if (test->within_endpoint ||
            (run->pairs.listed ? run_cell(run, test, pair.dst, pair.src)->status != CELL_ABSENT
                               : pair.src != pair.dst)) {
            test->cells[i].status = CELL_NOT_RUN;
            missing++;
        }
    }
    return missing;
}

struct loader *loader_new(struct run *run, bool is_alone, char why[WHY_BYTES])
{
    struct loader *loader = allocate(1, sizeof *loader);
    loader->run = run;
    loader->is_alone = is_alone;
    loader->endpoints =
        is_alone ? allocate(MAX_ENDPOINTS, sizeof *loader->endpoints) : run->endpoints;
    loader->endpoint_count = run->endpoint_count;
    loader->why = why;
    return loader;
}

void loader_free(struct loader *loader)
{
    for (uint32_t i = 0; i < loader->test_count; i++)
        free(loader->tests[i].name);
    table_close(loader->reader.table);
    free(loader->rows);
    free(loader);
}
