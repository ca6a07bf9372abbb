#include "bench/coordinator.h"

#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "bench/clock.h"
#include "bench/console.h"
#include "bench/inspect.h"
#include "bench/inventory.h"
#include "bench/measure.h"
#include "report/alloc.h"
#include "report/text.h"
#include "report/verdict.h"

static enum exit_status refuse(const char *why)
{
    console_error(why);
    return EXIT_CANNOT_START;
}

static void print_plan(const struct session *session)
{
    plan_print(stdout, &session->plan, &session->fleet);
    for (size_t i = 0; i < json_array_size(session->run->notes); i++) {
        fputs("note: ", stdout);
        text_print_safely(stdout, json_string_value(json_array_get(session->run->notes, i)));
        fputc('\n', stdout);
    }
}

static void measure_all(struct session *session)
{
    struct run *run = session->run;
    size_t rounds = 0;
    for (uint32_t i = 0; i < run->test_count; i++)
        rounds += run->tests[i]->rounds;
    progress_start(&session->progress, rounds, console_is_terminal(STDERR_FILENO));
    run->complete = true;
    for (uint32_t i = 0; i < run->test_count && run->complete; i++)
        run->complete = measure_test(session, &session->plan.tests.items[i], run->tests[i]);
    progress_clear(&session->progress);
    if (!run->complete) {
        console_error(session->fleet.fatal.text);
        run_note(run, "the run ended early: %s", session->fleet.fatal.text);
    }
}

static enum exit_status conclude(struct session *session)
{
    char why[WHY_BYTES], *folder = copy_text(store_folder(session->store));
    enum verdict_result result = verdict_judge(session->run);
    bool stored = store_finish(session->store, session->run, why);
    if (!console_is_terminal(STDOUT_FILENO))
        setenv("NO_COLOR", "1", 1);
    text_print_run(stdout, session->run);
    if (stored) {
        fputs("Stored in ", stdout);
        text_print_safely(stdout, folder);
        fputc('\n', stdout);
    } else {
        console_error(why);
    }
    free(folder);
    if (!session->run->complete)
        return EXIT_INCOMPLETE;
    if (result == VERDICT_FAIL)
        return EXIT_FAULT;
    return result == VERDICT_PASS && stored ? EXIT_PASS : EXIT_INCOMPLETE;
}

/* Everything that can refuse the run comes before the folder is made. */
static enum exit_status plan_and_run(struct session *session, double started)
{
    const struct options *options = session->fleet.options;
    struct error error;
    if (!inspect_devices(&session->fleet, session->run, &error) ||
        !fleet_open(&session->fleet, &error))
        return refuse(error.text);
    inventory_add_bindings(&session->fleet, session->run);
    if (!plan_build(&session->plan, &session->fleet, session->run, &error))
        return refuse(error.text);
    if (options->dry_run) {
        print_plan(session);
        return EXIT_PASS;
    }
    if (!fleet_attach(&session->fleet, &session->plan.buffers, &error))
        return refuse(error.text);
    inspect_transports(&session->fleet, session->run);
    if (getrandom(&session->key, sizeof session->key, 0) < 0)
        return refuse("the kernel gives no random numbers");
    for (int i = 0; i < session->plan.tests.count; i++)
        measure_declare(session, &session->plan.tests.items[i]);
    json_object_set_new(session->run->about, "setup_seconds", json_real(clock_now() - started));

    char why[WHY_BYTES];
    verdict_judge(session->run);
    session->store = store_create(options->output, session->run, why);
    if (!session->store)
        return refuse(why);
    measure_all(session);
    inspect_afterwards(&session->fleet, session->run);
    return conclude(session);
}

enum exit_status coordinate(const struct options *options, struct control *control)
{
    double started = clock_now();
    char why[WHY_BYTES];
    if (!control_is_usable(control))
        return refuse("this transport needs an MPI with MPI_THREAD_MULTIPLE; use --transport ucx");
    if (options->output && !store_usable(options->output, why))
        return refuse(why);

    struct session *session = allocate(1, sizeof *session);
    struct error error;
    enum exit_status status;
    if (fleet_start(&session->fleet, options, control, &error)) {
        session->run = inventory_new_run(&session->fleet);
        status = plan_and_run(session, started);
        plan_free(&session->plan);
        run_free(session->run);
    } else {
        status = refuse(error.text);
    }
    fflush(stdout);
    if (fleet_is_broken(&session->fleet))
        control_abort(status);
    fleet_free(&session->fleet);
    free(session);
    return status;
}
