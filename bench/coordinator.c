#include "bench/coordinator.h"

#include <stdlib.h>
#include <unistd.h>

#include "bench/clock.h"
#include "bench/console.h"
#include "bench/inspect.h"
#include "bench/measure.h"
#include "bench/prepare.h"
#include "bench/resume.h"
#include "bench/soak.h"
#include "report/alloc.h"
#include "report/text.h"
#include "report/verdict.h"

static void print_plan(const struct session *session)
{
    plan_print(stdout, &session->plan, &session->fleet, session->run);
    for (size_t i = 0; i < json_array_size(session->run->notes); i++) {
        fputs("note: ", stdout);
        text_print_safely(stdout, json_string_value(json_array_get(session->run->notes, i)));
        fputc('\n', stdout);
    }
}

static bool measure_all(struct session *session)
{
    const struct run *run = session->run;
    size_t rounds = 0;
    for (uint32_t i = 0; i < run->test_count; i++)
        rounds += measure_is_finished(run->tests[i]) ? 0 : run->tests[i]->rounds;
    progress_start(&session->progress, rounds, console_is_terminal(STDERR_FILENO));
    bool going = true, soaks = session->options.duration > 0;
    for (uint32_t i = 0; going && i < run->test_count; i++)
        going = measure_is_finished(run->tests[i]) ||
                (measure_test(session, (int)i) &&
                 ((i + 1 == run->test_count && !soaks) || session_checkpoint(session)));
    going = going && (!soaks || soak_run(session));
    progress_clear(&session->progress);
    return going;
}

static enum exit_status print_result(const struct run *run, enum verdict_result result,
                                     const char *folder)
{
    if (!console_is_terminal(STDOUT_FILENO))
        setenv("NO_COLOR", "1", 1);
    text_print_run(stdout, run);
    if (folder) {
        fputs("Stored in ", stdout);
        text_print_safely(stdout, folder);
        fputs(run->complete ? "\n" : "; --resume with that folder measures the rest\n", stdout);
    }
    if (run->complete && result == VERDICT_FAIL)
        return EXIT_FAULT;
    return result == VERDICT_PASS && folder ? EXIT_PASS : EXIT_INCOMPLETE;
}

static enum exit_status measure_and_store(struct session *session)
{
    struct run *run = session->run;
    bool complete = measure_all(session);
    /* The ends of the last failure have the counters that matter most. */
    fleet_revive(&session->fleet);
    inspect_afterwards(&session->fleet, run);
    run->complete = complete;
    if (fleet_is_broken(&session->fleet))
        console_error(session->fleet.fatal);
    if (!complete)
        run_note(run, ENDED_EARLY "%s", session->fleet.fatal);
    char why[WHY_BYTES], *folder = copy_text(store_folder(session->store));
    enum verdict_result result = verdict_judge(run);
    bool stored = store_finish(session->store, run, why);
    session->store = nullptr;
    enum exit_status status = print_result(run, result, stored ? folder : nullptr);
    if (!stored && complete)
        console_error(why);
    free(folder);
    return status;
}

/* Everything that can refuse the run comes before the folder is made or changed. */
static enum exit_status conduct(struct session *session, struct control *control)
{
    double started = clock_now();
    char why[WHY_BYTES];
    const struct options *options = &session->options;
    if (!prepare_session(session, control, why))
        return console_refuse(why);
    struct run *run = session->run;
    if (run->complete)
        return print_result(run, verdict_judge(run), options->resume);
    if (options->dry_run) {
        print_plan(session);
        return EXIT_PASS;
    }
    if (!session->store) {
        json_object_set_new(run->about, "setup_seconds", json_real(clock_now() - started));
        session->store = store_create(options->output, run, why);
    }
    return session->store ? measure_and_store(session) : console_refuse(why);
}

enum exit_status coordinate(const struct options *options, struct control *control)
{
    if (!control_is_usable(control))
        return console_refuse(
            "this transport needs an MPI with MPI_THREAD_MULTIPLE; use --transport ucx");
    struct session *session = allocate(1, sizeof *session);
    session->options = *options;
    enum exit_status status = conduct(session, control);
    fflush(stdout);
    if (fleet_is_broken(&session->fleet))
        control_abort(status);
    session_free(session);
    return status;
}
