#include "bench/borrow.h"

#include <math.h>
#include <stdlib.h>

#include "bench/measure.h"
#include "report/alloc.h"
#include "report/verdict/cohorts.h"

/* One whose pairs still slowed each other has no figures to lend. */
static const struct run_test *find_lender(const struct runner *runner)
{
    const struct test *tests = runner->session->plan.tests.items;
    for (const struct test *test = tests; test < runner->test; test++) {
        const struct run_test *results = runner->session->run->tests[test - tests];
        if (test->kind == runner->test->kind && measure_is_finished(results) &&
            !json_array_size(json_object_get(results->parameters, "unconfirmed")))
            return results;
    }
    return nullptr;
}

static bool ignores_engines(const struct runner *runner, int class)
{
    const struct session *session = runner->session;
    if (class < 0 || !runner_measures(runner, class))
        return false;
    int transport = session->plan.paths.classes[class].transport;
    return !session->fleet.transports[transport].plugin->transport->engines;
}

/* Over TCP, `compare` takes a second test for a second opinion, which a copy is not. */
static bool will_do(const struct runner *runner, int class, const struct cell_label *label)
{
    return !label_is_software(label) &&
           (runner_is_latency(runner) || !runner->message_bytes[class] ||
            runner->message_bytes[class] == label->bytes);
}

static uint32_t label_as_borrowed(struct run *run, struct cell_label label, const char *lender)
{
    char *detail =
        format_text("%s%smeasured in %s", label.detail, *label.detail ? "; " : "", lender);
    label.detail = detail;
    uint32_t number = run_label(run, &label);
    free(detail);
    return number;
}

bool borrow_cells(struct runner *runner)
{
    const struct run_test *lender = find_lender(runner);
    if (!lender)
        return true;
    struct run *run = runner->session->run;
    size_t cell_count = run_cell_count(run, runner->results), count = 0;
    struct pair *pairs = allocate(cell_count, sizeof *pairs);
    bool has_own[MAX_CLASSES] = {false};
    for (size_t i = 0; i < cell_count; i++) {
        int8_t class = runner->map->class_of[i];
        struct cell lent = lender->cells[i], *cell = &runner->results->cells[i];
        /* A pair that failed is tried again, briefly: it may fail in another way. */
        if (!ignores_engines(runner, class) || cell_has_failed(&lent))
            continue;
        struct cell_label label = *run_label_at(run, lent.label);
        if (cell->status != CELL_NOT_RUN || lent.status != CELL_OK ||
            !will_do(runner, class, &label)) {
            has_own[class] = true;
            continue;
        }
        *cell = lent;
        cell->label = label_as_borrowed(run, label, lender->name);
        pairs[count++] = run_cell_pair(run, runner->results, i);
        runner->borrowed[class] = true;
        if (!runner->message_bytes[class]) {
            runner->message_bytes[class] = label.bytes;
            runner->trial_rate[class] = INFINITY; /* no cell can call for another size */
        }
    }
    for (int class = 0; class < MAX_CLASSES; ++class)
        runner->borrowed[class] &= !has_own[class];
    bool going = session_append(runner->session, runner->results, pairs, count);
    free(pairs);
    return going;
}
