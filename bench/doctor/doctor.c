#include "bench/doctor/doctor.h"

#include <errno.h>
#include <string.h>

#include "bench/console.h"
#include "bench/doctor/chart.h"
#include "bench/doctor/print.h"
#include "bench/doctor/probes.h"
#include "bench/doctor/rules.h"
#include "bench/doctor/sample.h"
#include "bench/doctor/versions.h"
#include "bench/inspect.h"
#include "bench/inventory.h"

void doctor_warn(const struct fleet *fleet, struct run *present, struct run *run)
{
    struct exam exam = chart_exam(fleet, present);
    exam.before_run = true;
    rules_apply(&exam);
    exam_warn(stderr, &exam, run);
    exam_free(&exam);
}

void doctor_explain_start(struct fleet *fleet, struct error *error)
{
    struct exam exam = exam_new(nullptr, nullptr);
    versions_examine(fleet, &exam);
    if (exam.problem_count) {
        char *places = exam_places(exam.problems);
        fail(error, ERROR_FAILED, "%s: %.170s; %s", exam.problems->cause, places,
             exam.problems->fix);
        free(places);
    }
    exam_free(&exam);
}

/* ---- The command ---- */

struct visit {
    struct options options;
    struct criteria *criteria;
    struct fleet fleet;
    struct run *run;
    struct exam exam;
    char why[WHY_BYTES];
};

/* A name of --nic that no host has is bad usage. */
static void examine_nics(const struct placement *placement, struct exam *exam)
{
    bool any_has_one = false;
    for (int i = 0; i < placement->host_count; i++)
        any_has_one |= placement->hosts[i].survey->nics_found != 0;
    exam->check = "ports";
    for (const struct host *host = placement->hosts;
         any_has_one && host < placement->hosts + placement->host_count; host++) {
        char *detail = format_text("it has %s", host->survey->nics_here);
        if (!host->survey->nics_found)
            exam_report(exam, (struct symptom){SEVERITY_STOPS, "a host has no device of --nic",
                                               "add its own name for the fabric to --nic, or find "
                                               "the missing NIC with lspci and dmesg",
                                               .host = host->name, .detail = detail});
        free(detail);
    }
}

/* False for bad usage. */
static bool examine_start(struct visit *visit, const struct error *error)
{
    struct fleet *fleet = &visit->fleet;
    struct exam *exam = &visit->exam;
    *exam = exam_new(nullptr, nullptr);
    bool of_nics = !strncmp(error->text, "--nic", strlen("--nic"));
    if (of_nics)
        examine_nics(&fleet->placement, exam);
    else
        versions_examine(fleet, exam);
    if (!exam->problem_count) {
        if (of_nics || (!fleet->transport_count && !*fleet->unloaded.text))
            return explain(visit->why, "%s", error->text);
        exam->check = "launch";
        exam_report_error(exam,
                          (struct symptom){SEVERITY_STOPS, .fix = "run 'meshbw list' on the hosts"},
                          error->text);
    }
    rules_forgo(exam, "the job could not be set up");
    return true;
}

/* Unlike a run, it goes on past a device that refuses: chart_exam() has the cause. */
static void open_endpoints(struct fleet *fleet, struct run *run)
{
    struct error error;
    /* As host memory, a busy device's worker still finds its cores and its NIC. */
    for (uint32_t i = 0; i < run->endpoint_count; i++)
        if (json_object_get(run->endpoints[i].about, "busy"))
            fleet->placement.endpoints[i].device.kind = MEMORY_HOST;
    fleet_open(fleet, &error);

    bool *stops = allocate(run->endpoint_count, sizeof *stops);
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        stops[i] = fleet->workers[i].cause.kind == ERROR_UNSUPPORTED;
        fleet->workers[i].cause.kind = ERROR_FAILED;
    }
    sample_paths(fleet, run);
    probe_routes(fleet, run);
    inspect_transports(fleet, run);
    for (uint32_t i = 0; i < run->endpoint_count; i++)
        if (stops[i])
            fleet->workers[i].cause.kind = ERROR_UNSUPPORTED;
    free(stops);
}

static bool examine(struct visit *visit, struct control *control)
{
    struct fleet *fleet = &visit->fleet;
    struct error error;
    if (!fleet_start(fleet, &visit->options, control, &error))
        return fleet_is_broken(fleet) ? explain(visit->why, "%s", fleet->fatal)
                                      : examine_start(visit, &error);
    visit->run = inventory_new_run(fleet);
    if (!criteria_apply_to_endpoints(visit->criteria, visit->run, visit->why))
        return false;
    if (inspect_devices(fleet, visit->run, &error))
        open_endpoints(fleet, visit->run);
    if (fleet_is_broken(fleet))
        return explain(visit->why, "%s", fleet->fatal);
    visit->exam = chart_exam(fleet, visit->run);
    rules_apply(&visit->exam);
    return true;
}

static bool print(const struct exam *exam, bool as_json, char why[WHY_BYTES])
{
    if (as_json) {
        json_t *result = exam_json(exam);
        json_dumpf(result, stdout, JSON_INDENT(1));
        putchar('\n');
        json_decref(result);
    } else {
        exam_print(stdout, exam);
    }
    return (!fflush(stdout) && !ferror(stdout)) ||
           explain(why, "cannot write the result: %s", strerror(errno));
}

enum exit_status doctor_command(const struct options *options, struct control *control)
{
    struct visit *visit = allocate(1, sizeof *visit);
    visit->options = *options;
    /* So that a busy device is recorded at once, and no job is too large. */
    visit->options.force = true;
    visit->options.peers = 1;
    bool as_json = false;
    bool done = options_want_json(options, &as_json, visit->why) &&
                (visit->criteria = criteria_read(&options->criteria, visit->why)) &&
                examine(visit, control) && print(&visit->exam, as_json, visit->why);
    enum exit_status status = exam_failed(&visit->exam) ? EXIT_FAULT : EXIT_PASS;
    if (!done) {
        console_error(visit->why);
        status = fleet_is_broken(&visit->fleet) ? EXIT_INCOMPLETE : EXIT_CANNOT_START;
    }
    if (fleet_is_broken(&visit->fleet))
        control_abort(status);
    exam_free(&visit->exam);
    run_free(visit->run);
    fleet_free(&visit->fleet);
    if (visit->criteria)
        criteria_free(visit->criteria);
    free(visit);
    return status;
}
