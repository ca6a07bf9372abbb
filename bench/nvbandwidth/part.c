#include "bench/nvbandwidth/part.h"

#include <stdlib.h>
#include <string.h>

#include "bench/console.h"
#include "bench/inspect.h"
#include "bench/measure.h"
#include "bench/prepare.h"
#include "bench/resume.h"
#include "report/alloc.h"
#include "report/verdict.h"

enum { CHASE_BYTES = 2 << 20, NO_TEST = -1 };

/* What becomes of a request. */
struct fate {
    int test;         /* its number in the plan, or NO_TEST */
    bool broken;      /* it has none though it ought to run; else it is waived */
    struct error why; /* it has none */
};

struct work {
    struct part *part;
    struct session *session;
    struct gpus gpus;
    struct fate fates[MAX_TESTS];
    bool idle; /* every request is answered without measuring */
};

/* ---- Before measuring ---- */

static bool is_multicast(const struct testcase *testcase)
{
    return strstr(testcase->name, "multicast") || strstr(testcase->name, "broadcast");
}

/* Ranks that nothing joins have failed, unless the test needs more than a working fabric. */
static bool may_be_waived(const struct testcase *testcase)
{
    return !testcase_facts(testcase).multinode || testcase_is_newer(testcase) ||
           is_multicast(testcase);
}

/* Returns NULL, or why the testcase is waived. */
static const char *find_test(const struct part *part, const struct testcase *testcase,
                             struct test *out)
{
    struct nvbandwidth_test facts = testcase_facts(testcase);
    if (facts.multinode && !part->multinode)
        return "it needs two ranks or more";
    if (part->output->arguments->logical_endpoints && !facts.with_host &&
        !strstr(testcase->name, "_local_") &&
        (!strcmp(facts.engine, "tma") || strstr(testcase->name, "_reduce")))
        return "logical endpoints need " NEWER_TOOLKIT;
    return testcase_find_test(testcase, out);
}

static bool print_devices(const struct part *part, const struct fleet *fleet, struct error *error)
{
    struct gpus gpus;
    bool seated = gpus_seat(fleet, part->output->arguments, control_rank_count(part->control) > 1,
                            &gpus, error);
    if (seated)
        part->output->format->devices(part->output, &gpus);
    gpus_free(&gpus);
    return seated;
}

static bool choose_devices(void *context, struct fleet *fleet, struct error *error)
{
    struct work *work = context;
    const struct part *part = work->part;
    return (!part->is_first || print_devices(part, fleet, error)) &&
           gpus_seat(fleet, part->output->arguments, part->multinode, &work->gpus, error) &&
           gpus_place(&work->gpus, fleet, error);
}

static int number_in_plan(const struct plan *plan, const struct test *test)
{
    int number = 0;
    while (plan->tests.items[number].kind != test->kind ||
           strcmp(plan->tests.items[number].engine, test->engine) != 0)
        number++;
    return number;
}

/* Tests under load need every pair, so with one of them a sample only hides cells. */
static bool can_list_pairs(const struct part *part)
{
    for (const struct request *request = part->requests;
         request < part->requests + part->request_count; request++) {
        if (!request->testcase)
            continue;
        struct nvbandwidth_test facts = testcase_facts(request->testcase);
        if (!gpus_is_square(facts.layout) && !facts.with_host)
            return false;
    }
    return true;
}

/* A test that has no path because of this has failed, and is not waived. */
static bool is_anything_broken(const struct session *session)
{
    bool broken = false;
    for (int i = 0; i < session->fleet.placement.endpoint_count; i++)
        broken |= session->fleet.workers[i].state == WORKER_DEAD;
    for (int i = 0; i < session->plan.paths.class_count; i++)
        broken |= session->plan.paths.classes[i].offered != NO_TRANSPORT;
    return broken;
}

/* Such as that another job shares a GPU. They go where no reader of the figures looks. */
static void print_notes(const struct run *run, size_t first)
{
    for (size_t i = first; i < json_array_size(run->notes); i++)
        console_error(json_string_value(json_array_get(run->notes, i)));
}

/* Each team would reach only its own members, and the figures would pass for those of all. */
static bool is_one_team(const struct paths *paths, enum span span, struct error *why)
{
    const struct path_map *map = &paths->maps[span];
    for (uint32_t i = 1; span_has_team(span) && i < map->first_resource[map->endpoint_count]; i++)
        if (map->resource_ids[i] != map->resource_ids[0])
            return fail(why, ERROR_FAILED,
                        "multicast does not reach every rank; they need one NVLink domain and "
                        "IMEX, which meshbw doctor checks");
    return true;
}

static bool choose_tests(void *context, struct error *error)
{
    struct work *work = context;
    struct session *session = work->session;
    struct plan *plan = &session->plan;
    print_notes(session->run, 0);
    if (can_list_pairs(work->part))
        gpus_list_pairs(&work->gpus, session->run);
    for (int i = 0; i < work->part->request_count; i++) {
        const struct testcase *testcase = work->part->requests[i].testcase;
        struct fate *fate = &work->fates[i];
        struct test test;
        fate->test = NO_TEST;
        const char *waiver = testcase ? find_test(work->part, testcase, &test) : "it is unknown";
        if (waiver) {
            fail(&fate->why, ERROR_UNSUPPORTED, "%s", waiver);
            continue;
        }
        if (!paths_build(&plan->paths, test.kind->span, &session->fleet, session->run, error))
            return false;
        if (!is_one_team(&plan->paths, test.kind->span, &fate->why))
            fate->broken = true;
        else if (plan_add_test(plan, &session->fleet, &test, &fate->why))
            fate->test = number_in_plan(plan, &test);
        else
            fate->broken = !may_be_waived(testcase) || is_anything_broken(session);
    }
    session->options.tests = plan->tests;
    work->idle = !plan->tests.count;
    if (work->idle)
        paths_hand_over(&plan->paths, &session->fleet, session->run);
    return !work->idle || fail(error, ERROR_UNSUPPORTED, "no test can run");
}

/* ---- Measuring ---- */

/* nvbandwidth chases pointers through 2 MiB, whatever the buffer's size. */
static void measure(struct session *session, int test)
{
    if (measure_is_finished(session->run->tests[test]))
        return;
    uint64_t capacities[MAX_CLASSES], *capacity = session->plan.capacity;
    memcpy(capacities, capacity, sizeof capacities);
    for (int class = 0; class < MAX_CLASSES; ++class)
        if (session->run->tests[test]->unit == UNIT_MICROSECONDS && capacity[class] > CHASE_BYTES)
            capacity[class] = CHASE_BYTES;
    if (measure_test(session, test))
        session_checkpoint(session);
    memcpy(capacity, capacities, sizeof capacities);
}

static void announce(struct output *output, const struct testcase *testcase)
{
    if (output->format->running)
        output->format->running(output, testcase);
    /* Kubernetes' failover test waits for this line before it breaks something. */
    fflush(stdout);
}

static void waive(struct output *output, const struct testcase *testcase, const char *why)
{
    if (output->format->waived)
        output->format->waived(output, testcase, why);
}

/* Only trying tells whether a GPU has TMA or multicast, and a waiver follows no "Running". */
static void run_testcase(struct work *work, const struct testcase *testcase, int test)
{
    struct output *output = work->part->output;
    bool is_tried_first = testcase_is_newer(testcase) || is_multicast(testcase);
    if (!is_tried_first)
        announce(output, testcase);
    measure(work->session, test);
    const struct fleet *fleet = &work->session->fleet;
    const char *waiver = may_be_waived(testcase) ? figures_waiver(work->session, test) : nullptr;
    if (waiver) {
        waive(output, testcase, waiver);
        return;
    }
    if (is_tried_first)
        announce(output, testcase);
    if (fleet_is_broken(fleet)) {
        output->format->broken(output, testcase, fleet->fatal);
        return;
    }
    struct figures figures = figures_of(testcase, work->session, test, &work->gpus);
    output->format->measured(output, testcase, &figures);
    work->part->any_failed |= json_array_size(figures.failures) > 0;
    figures_free(&figures);
}

static void answer(struct work *work, const struct request *request, const struct fate *fate)
{
    struct part *part = work->part;
    struct output *output = part->output;
    char why[WHY_BYTES];
    if (!request->testcase) {
        testcase_find(request->word, why);
        output->format->unknown(output, request->word, why);
        part->any_unknown = true;
    } else if (fate->test != NO_TEST) {
        run_testcase(work, request->testcase, fate->test);
    } else if (fate->broken) {
        announce(output, request->testcase);
        output->format->broken(output, request->testcase, fate->why.text);
        part->any_failed = true;
    } else {
        waive(output, request->testcase, fate->why.text);
    }
    fflush(stdout);
}

static bool open_store(struct session *session, const char *folder, char why[WHY_BYTES])
{
    if (!folder)
        return true;
    session->store = store_create(folder, session->run, why);
    return session->store;
}

static void close_store(struct session *session, char why[WHY_BYTES])
{
    if (!session->store)
        return;
    struct run *run = session->run;
    run->complete = !fleet_is_broken(&session->fleet);
    fleet_revive(&session->fleet);
    inspect_afterwards(&session->fleet, run);
    if (!run->complete)
        run_note(run, ENDED_EARLY "%s", session->fleet.fatal);
    verdict_judge(run);
    store_finish(session->store, run, why);
    session->store = nullptr;
}

/* The next part starts its own. */
static void end_workers(struct fleet *fleet)
{
    int count = fleet->workers ? fleet->placement.endpoint_count : 0;
    int *endpoints = allocate(count, sizeof *endpoints);
    for (int i = 0; i < count; i++)
        endpoints[i] = i;
    fleet_kill(fleet, endpoints, count, &(struct error){0});
    free(endpoints);
}

void part_run(struct part *part)
{
    struct work *work = allocate(1, sizeof *work);
    struct session *session = allocate(1, sizeof *session);
    *work = (struct work){.part = part, .session = session};
    session->options = part->output->arguments->options;
    session->options.output = part->folder;
    session->front_end = &(struct front_end){work, choose_devices, choose_tests};
    /* Scripts count lines, and some read standard error with them. */
    session->progress.silent = true;

    char why[WHY_BYTES];
    if ((prepare_session(session, part->control, why) && open_store(session, part->folder, why)) ||
        work->idle) {
        size_t noted = json_array_size(session->run->notes);
        for (int i = 0; i < part->request_count && !fleet_is_broken(&session->fleet); i++)
            answer(work, &part->requests[i], &work->fates[i]);
        print_notes(session->run, noted);
        close_store(session, part->why);
        end_workers(&session->fleet);
    } else {
        explain(part->why, "%s", why);
    }
    part->cut_short = fleet_is_broken(&session->fleet);
    if (part->cut_short)
        explain(part->why, "%s", session->fleet.fatal);
    gpus_free(&work->gpus);
    session_free(session);
    free(work);
}
