#include "report/verdict.h"

#include <string.h>

#include "report/verdict/judge.h"
#include "report/verdict/narrow_links.h"

static const char *const result_names[] = {
    [VERDICT_PASS] = "pass", [VERDICT_FAIL] = "fail", [VERDICT_INCOMPLETE] = "incomplete"};

struct tally {
    size_t ok, failed, missing; /* cells */
    size_t faults, notes;
    bool floor_in_doubt;
};

static struct tally count_all(const struct judge *judge)
{
    const struct run *run = judge->run;
    size_t by_status[CELL_STATUS_COUNT] = {0};
    for (uint32_t t = 0; t < run->test_count; t++)
        for (size_t i = 0, count = run_cell_count(run, run->tests[t]); i < count; i++)
            by_status[run->tests[t]->cells[i].status]++;
    struct tally tally = {.ok = by_status[CELL_OK],
                          .floor_in_doubt = judge->floor_in_doubt,
                          .missing = by_status[CELL_NOT_RUN] + by_status[CELL_UNSUPPORTED]};
    for (int status = 0; status < CELL_STATUS_COUNT; status++)
        tally.failed += cell_status_is_fault(status) ? by_status[status] : 0;
    for (size_t i = 0; i < judge->findings.count; i++)
        if (!judge->findings.items[i].absorbed)
            *(judge->findings.items[i].fault ? &tally.faults : &tally.notes) += 1;
    return tally;
}

static enum verdict_result result_of(const struct run *run, struct tally tally)
{
    if (tally.faults)
        return VERDICT_FAIL;
    return !run->complete || tally.missing || tally.floor_in_doubt ? VERDICT_INCOMPLETE
                                                                   : VERDICT_PASS;
}

static json_t *summarise(const struct run *run, struct tally tally, bool speeds_judged)
{
    char *text = format_text("%s: %zu of %zu cells ok", result_names[result_of(run, tally)],
                             tally.ok, tally.ok + tally.failed + tally.missing);
    if (tally.failed)
        append_text(&text, ", ", "%zu failed", tally.failed);
    if (tally.missing)
        append_text(&text, ", ", "%zu missing", tally.missing);
    if (tally.faults)
        append_text(&text, ". ", "%zu fault%s", tally.faults, plural_of(tally.faults));
    if (tally.notes)
        append_text(&text, tally.faults ? ", " : ". ", "%zu note%s", tally.notes,
                    plural_of(tally.notes));
    if (!run->complete)
        append_text(&text, ". ", "The run did not finish");
    else if (tally.floor_in_doubt)
        append_text(&text, ". ", "Cells that miss a floor were not measured alone");
    append_text(&text, ".", "%s", speeds_judged ? "" : " Speeds are not judged.");
    json_t *summary = json_string(text);
    free(text);
    return summary;
}

static void find_all(struct judge *judge)
{
    judge_logged_errors(judge);
    judge_soak(judge);
    judge_cables(judge);
    judge_failures(judge);
    judge_multicast(judge);
    judge_fallbacks(judge);
    judge_speeds(judge);
    judge_bounds(judge);
    judge_congestion(judge);
    judge_under_load(judge);
    findings_absorb(&judge->findings);
    judge_inventory(judge);
    judge_narrow_links(judge);
    judge_rails(judge);
}

enum verdict_result verdict_judge(struct run *run)
{
    struct judge judge = judge_new(run);
    find_all(&judge);
    struct tally tally = count_all(&judge);
    json_decref(run->verdict);
    run->verdict = json_pack(
        "{ss so sb s{sI sI sI} so sO so so}", "result", result_names[result_of(run, tally)],
        "summary", summarise(run, tally, judge.speeds_judged), "speeds_judged", judge.speeds_judged,
        "cells", "ok", (json_int_t)tally.ok, "failed", (json_int_t)tally.failed, "missing",
        (json_int_t)tally.missing, "findings", judge_describe(&judge), "expectations",
        judge.expectations, "coverage", judge_coverage(&judge), "hosts", judge_host_lists(&judge));
    judge_free(&judge);
    return result_of(run, tally);
}
