#include "report/run_totals.h"

#include <math.h>

#include "report/alloc.h"

static void add_flow(struct turn_total *turn, struct pair pair, const struct cell *cell)
{
    turn->src = !turn->flows || turn->src == pair.src ? pair.src : NO_ENDPOINT;
    turn->dst = !turn->flows || turn->dst == pair.dst ? pair.dst : NO_ENDPOINT;
    turn->flows++;
    if (cell->status != CELL_OK)
        return;
    turn->minimum = turn->measured++ ? fmin(turn->minimum, cell->value) : cell->value;
    turn->maximum = fmax(turn->maximum, cell->value);
    turn->total += cell->value;
    turn->uncertainty = hypot(turn->uncertainty, fmax(cell->uncertainty, 0));
}

struct turn_totals run_totals(const struct run *run, const struct run_test *test)
{
    size_t cells = test_is_loaded(test) ? run_cell_count(run, test) : 0;
    struct turn_totals totals = {0};
    for (size_t i = 0; i < cells; i++)
        totals.count = test->turns[i] > totals.count ? test->turns[i] : totals.count;
    totals.items = allocate(totals.count + 1, sizeof *totals.items);
    for (size_t i = 0; i < cells; i++)
        if (test->turns[i] && test->cells[i].status != CELL_ABSENT)
            add_flow(&totals.items[test->turns[i] - 1], run_cell_pair(run, test, i),
                     &test->cells[i]);
    return totals;
}
