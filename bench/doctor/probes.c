#include "bench/doctor/probes.h"

#include <string.h>

#include "bench/connect.h"
#include "bench/doctor/chart.h"
#include "bench/paths.h"

static const char PROBE[] = "probe"; /* its error, or empty */

enum { PARTNERS = 2 };

/* NO_TRANSPORT unless the pair's transport can probe. */
static int prober_of(struct paths *paths, struct fleet *fleet, struct run *run, struct pair pair)
{
    struct error error;
    int index;
    paths->class_count = 0;
    if (pair.src == pair.dst || fleet_has_lost(fleet, pair, &error) ||
        !paths_classify(paths, fleet, run, pair, true, &index, &error))
        return NO_TRANSPORT;
    int transport = paths->classes[index].transport;
    bool probes =
        transport != NO_TRANSPORT && fleet->transports[transport].plugin->transport->heeds_purpose;
    return probes ? transport : NO_TRANSPORT;
}

static void record(struct run *run, const struct job *job)
{
    const char *text = job->report.failed ? job->report.error.text : "";
    uint32_t end =
        chart_unlocated(run, job->pair.dst, text) != text ? job->pair.dst : job->pair.src;
    if (!*text_at(run->endpoints[end].about, PROBE))
        json_object_set_new(run->endpoints[end].about, PROBE,
                            run_text(chart_unlocated(run, end, text)));
}

/* Each endpoint of the first half of the job, with one of the second. */
static void probe_wave(struct fleet *fleet, struct run *run, uint32_t shift)
{
    uint32_t half = run->endpoint_count / 2, rest = run->endpoint_count - half;
    struct job *jobs = allocate(half, sizeof *jobs);
    struct paths paths = {0};
    int count = 0;
    for (uint32_t id = 0; id < half && !fleet_is_broken(fleet); id++) {
        struct pair pair = {id, half + (id + shift) % rest};
        jobs[count] = (struct job){.pair = pair, .transport = prober_of(&paths, fleet, run, pair)};
        count += jobs[count].transport != NO_TRANSPORT;
    }
    connect_jobs(fleet, jobs, count);
    fleet_disconnect_all(fleet);
    for (int i = 0; i < count; i++)
        record(run, &jobs[i]);
    paths_free(&paths);
    free(jobs);
}

void probe_routes(struct fleet *fleet, struct run *run)
{
    bool any_can = false;
    for (int i = 0; i < fleet->transport_count; i++)
        any_can |= fleet->buffers.used[i] && fleet->transports[i].plugin->transport->heeds_purpose;
    if (!any_can)
        return;
    fleet_set_purpose(fleet, PURPOSE_PROBE);
    for (uint32_t shift = 0; shift < PARTNERS; shift++)
        probe_wave(fleet, run, shift);
}

/* In "CAUSE (EVIDENCE); FIX" only the evidence differs from one place to the next. */
static void report(struct exam *exam, uint32_t endpoint, const char *text)
{
    const char *end = strstr(text, "); "), *start = strstr(text, " (");
    start = start && end && start < end ? start + 1 : nullptr;
    char *general =
        start ? format_text("%.*s%s", (int)(start - 1 - text), text, end + 1) : copy_text(text);
    char *evidence = start ? format_text("%.*s", (int)(end - start - 1), start + 1) : nullptr;
    const struct run_endpoint *at = &exam->run->endpoints[endpoint];
    exam_report_error(exam,
                      (struct symptom){SEVERITY_SPOILS, .fix = "run 'meshbw list' there",
                                       .host = at->host, .part = at->device, .detail = evidence,
                                       .known = true},
                      general);
    free(evidence);
    free(general);
}

const char *check_routes(struct exam *exam)
{
    bool any_probed = false;
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++) {
        any_probed |= exam_fact(exam, i, PROBE) != nullptr;
        if (*exam_text(exam, i, PROBE))
            report(exam, i, exam_text(exam, i, PROBE));
    }
    return any_probed ? nullptr : "no transport in use has a probe";
}
