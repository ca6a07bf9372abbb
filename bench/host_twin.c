#include "bench/host_twin.h"

#include <stdlib.h>

#include "report/alloc.h"
#include "report/cause_words.h"

static bool has_twin(const struct runner *runner, const struct attempt *attempt)
{
    const struct session *session = runner->session;
    int class = path_class_of(runner->map, attempt->pair);
    /* Between rails that may never meet, silence needs no explanation. */
    if (session_is_unjoined(session, class) && cell_is_blocked(&attempt->cell))
        return false;
    struct error unused;
    return cell_status_is_fault(attempt->cell.status) && !attempt->unproven &&
           session->plan.paths.classes[class].has_host_twin &&
           !cell_has_failed(runner_cell(runner, attempt->pair)) &&
           !fleet_has_lost(&session->fleet, attempt->pair, &unused);
}

/* A plain error may be the host's own, as when it cannot register the memory. */
static bool speaks_of_network(enum cell_status status)
{
    return status == CELL_OK || (cell_status_is_fault(status) && status != CELL_FAILED);
}

static void add_answer(struct run *run, struct cell *cell, const struct cell *twin)
{
    struct cell_label label = *run_label_at(run, cell->label);
    char *detail =
        format_text("%s; %s", label.detail, twin->status == CELL_OK ? TWIN_WORKS : TWIN_FAILS);
    label.detail = detail;
    cell->label = run_label(run, &label);
    free(detail);
}

void host_twin_explain(const struct runner *runner, struct attempt *attempts, size_t count)
{
    /* Ping-pongs use host memory already. */
    size_t ways = runner_is_latency(runner) ? 0 : runner_ways(runner);
    struct runner twin = *runner;
    twin.from_host = true;
    twin.planned = false;
    twin.stage = "trying from host memory";
    for (size_t way = 0; way < ways && !fleet_is_broken(&runner->session->fleet); way++) {
        struct attempt *tries = allocate(count, sizeof *tries);
        struct cell **causes = allocate(count, sizeof(struct cell *));
        size_t made = 0;
        for (size_t i = way; i < count; i += ways)
            if (has_twin(runner, &attempts[i])) {
                tries[made] =
                    (struct attempt){.pair = attempts[i].pair, .hasty = attempts[i].hasty};
                causes[made++] = &attempts[i].cell;
            }
        if (made)
            runner_try(&twin, tries, made);
        for (size_t i = 0; i < made; i++)
            if (speaks_of_network(tries[i].cell.status))
                add_answer(runner->session->run, causes[i], &tries[i].cell);
        free(causes);
        free(tries);
    }
}
