#include "bench/patterns/turn.h"

#include <math.h>
#include <stdlib.h>

#include "bench/patterns/room.h"
#include "report/alloc.h"
#include "report/cause_words.h"

enum { MOST_TRIES = 8, DEAD_STRIKES = 3, TRIAL_BYTES = 64 << 10 };
/* Seconds of sampling, at most. A test of few turns can afford more for each. */
static const double TRIAL_BUDGET = 0.05, TURN_BUDGET = 1, TEST_BUDGET = 3;
/* Flows that meet at an endpoint deliver less often, so the ends of their time weigh more. */
static const double SHARED_TURN_BUDGET = 2;

struct turn_runner turn_runner_start(struct session *session, int test)
{
    struct turn_runner turns = {
        .runner = runner_start(session, test),
        .strikes = allocate((size_t)session->plan.paths.class_count * session->run->endpoint_count,
                            SIDE_COUNT),
    };
    for (int class = 0; class < MAX_CLASSES; ++class) {
        turns.runner.message_bytes[class] =
            session->options.message_bytes ? session->options.message_bytes : TRIAL_BYTES;
        turns.runner.trial_rate[class] = 0;
    }
    return turns;
}

static uint8_t *strikes_of(const struct turn_runner *turns, const struct attempt *flow,
                           enum side_kind side)
{
    size_t class = (size_t)runner_class_of(&turns->runner, flow);
    size_t endpoint = side == SIDE_SENDING ? flow->pair.src : flow->pair.dst;
    return &turns->strikes[(class * turns->runner.map->endpoint_count + endpoint) * SIDE_COUNT +
                           side];
}

static void score(const struct turn_runner *turns, const struct attempt *flow)
{
    for (int side = 0; side < SIDE_COUNT && !turns->runner.session->fleet.in_lockstep; side++) {
        uint8_t *strikes = strikes_of(turns, flow, side);
        if (flow->cell.status == CELL_OK)
            *strikes = 0;
        else if (cell_is_blocked(&flow->cell) && *strikes < DEAD_STRIKES)
            ++*strikes;
    }
}

/* Takes `detail`. */
static void fail_flow(const struct runner *runner, struct attempt *flow, enum cell_status status,
                      char *detail)
{
    struct session *session = runner->session;
    int class = runner_class_of(runner, flow);
    struct cell_label label = {session_transport_name(session, class),
                               session->plan.paths.classes[class].name, detail, 0};
    flow->cell = (struct cell){.status = status, .label = run_label(session->run, &label)};
    free(detail);
}

/* An earlier test in which the pair did not get through, unless it did in another. */
static const struct run_test *earlier_failure(const struct runner *runner,
                                              const struct attempt *flow)
{
    const struct session *session = runner->session;
    const struct run_test *failed = nullptr;
    for (int i = 0; i < runner->test - session->plan.tests.items; i++) {
        const struct run_test *test = session->run->tests[i];
        if (session->plan.tests.items[i].kind->span != flow->kind->span)
            continue;
        const struct cell *cell = run_cell(session->run, test, flow->pair.src, flow->pair.dst);
        if (cell->status == CELL_OK)
            return nullptr;
        failed = !failed && cell_is_blocked(cell) ? test : failed;
    }
    return failed;
}

/* Fails a flow that is not worth its wait. Returns whether it has failed, now or before. */
static bool write_off(const struct turn_runner *turns, struct attempt *flow)
{
    const struct runner *runner = &turns->runner;
    const struct run *run = runner->session->run;
    if (cell_has_failed(&flow->cell))
        return true;
    const struct run_test *failed = earlier_failure(runner, flow);
    bool src_is_dead = *strikes_of(turns, flow, SIDE_SENDING) == DEAD_STRIKES;
    if (failed) {
        fail_flow(runner, flow, run_cell(run, failed, flow->pair.src, flow->pair.dst)->status,
                  format_text(WORDS_NOT_TRIED ": it failed in %s", failed->name));
    } else if (src_is_dead || *strikes_of(turns, flow, SIDE_RECEIVING) == DEAD_STRIKES) {
        char *name = run_endpoint_name(run, src_is_dead ? flow->pair.src : flow->pair.dst);
        fail_flow(runner, flow, CELL_UNREACHABLE,
                  format_text(WORDS_NOT_TRIED ": %s could not %s any of the last peers tried", name,
                              src_is_dead ? "send to" : "receive from"));
        free(name);
    }
    return cell_has_failed(&flow->cell);
}

/* They have no endpoint in common. */
static void try_apart(struct turn_runner *turns, struct attempt *flows, size_t count)
{
    struct runner brief = turns->runner;
    brief.budget = TRIAL_BUDGET;
    brief.planned = false;
    brief.stage = "trying flows alone";
    for (size_t i = 0; i < count; i++)
        flows[i].share = (struct share){0};
    runner_try(&brief, flows, count);
    for (size_t i = 0; i < count; i++)
        score(turns, &flows[i]);
}

void turn_try_alone(struct turn_runner *turns, struct attempt *flow)
{
    if (!write_off(turns, flow))
        try_apart(turns, flow, 1);
}

static void swap(struct attempt *a, struct attempt *b)
{
    struct attempt held = *a;
    *a = *b;
    *b = held;
}

/* Reorders them. */
static void try_each_alone(struct turn_runner *turns, struct attempt *flows, size_t count)
{
    const struct fleet *fleet = &turns->runner.session->fleet;
    for (size_t done = 0; done < count && !fleet_is_broken(fleet);) {
        bool *busy = allocate(turns->runner.map->endpoint_count, sizeof *busy);
        size_t end = done;
        for (size_t i = done; i < count; i++) {
            struct pair pair = flows[i].pair;
            if (write_off(turns, &flows[i])) {
                swap(&flows[i], &flows[end]);
                swap(&flows[end++], &flows[done++]);
            } else if (!busy[pair.src] && !busy[pair.dst]) {
                busy[pair.src] = busy[pair.dst] = true;
                swap(&flows[i], &flows[end++]);
            }
        }
        free(busy);
        if (end > done)
            try_apart(turns, flows + done, end - done);
        done = end;
    }
}

/* Moves the flows that did not get through to the front, and returns how many they are. */
static size_t gather_suspects(const struct turn_runner *turns, struct attempt *flows, size_t count)
{
    size_t suspects = 0;
    for (size_t i = 0; i < count; i++)
        if (cell_is_blocked(&flows[i].cell))
            swap(&flows[i], &flows[suspects++]);
        else
            score(turns, &flows[i]);
    return suspects;
}

static void blame_load(const struct runner *runner, struct attempt *flow)
{
    const char *cause = run_label_at(runner->session->run, flow->under_load.label)->detail;
    fail_flow(runner, flow, flow->under_load.status, format_text("%s; " WORKS_ALONE, cause));
}

/*
 * Leaves each suspect failed, or CELL_NOT_RUN for another try. A broken link can take other flows
 * with it, so the load is blamed only when every suspect works alone, and for the second time.
 */
static void examine(struct turn_runner *turns, struct attempt *suspects, size_t count,
                    int *unexplained)
{
    for (struct attempt *flow = suspects; flow < suspects + count; flow++) {
        flow->under_load = flow->cell;
        flow->cell = (struct cell){.status = CELL_NOT_RUN};
    }
    try_each_alone(turns, suspects, count);
    bool all_work = count > 0;
    for (size_t i = 0; i < count; i++)
        all_work &= suspects[i].cell.status == CELL_OK;
    *unexplained += all_work;
    for (struct attempt *flow = suspects; flow < suspects + count; flow++)
        if (all_work && *unexplained > 1)
            blame_load(&turns->runner, flow);
        else if (flow->cell.status == CELL_OK)
            flow->cell = (struct cell){.status = CELL_NOT_RUN};
}

void turn_measure(struct turn_runner *turns, struct attempt *flows, size_t count)
{
    struct runner *runner = &turns->runner;
    const struct fleet *fleet = &runner->session->fleet;
    bool again = true;
    runner->stage = "measuring";
    runner->planned = true;
    bool shared = room_sharers(flows, count, runner->map->endpoint_count) > 1;
    runner->budget = fmax(shared ? SHARED_TURN_BUDGET : TURN_BUDGET,
                          TEST_BUDGET / fmax(runner->results->rounds, 1));
    for (int tries = 0, unexplained = 0; again && tries < MOST_TRIES; tries++) {
        size_t live = 0;
        for (size_t i = 0; i < count; i++)
            if (!write_off(turns, &flows[i]))
                swap(&flows[i], &flows[live++]);
        room_divide(runner, flows, live);
        runner_try(runner, flows, live);
        runner->planned = false;
        if (fleet_is_broken(fleet))
            return;
        examine(turns, flows, gather_suspects(turns, flows, live), &unexplained);
        again = false;
        for (size_t i = 0; i < live; i++)
            again |= flows[i].cell.status == CELL_NOT_RUN && !fleet_is_broken(fleet);
    }
}
