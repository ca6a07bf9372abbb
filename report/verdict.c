#include "report/verdict.h"

#include <stdlib.h>

#include "report/alloc.h"

/* A dead fabric has millions of failed pairs. Those beyond this many share one finding. */
enum { MOST_FINDINGS = 4096 };

static const char *const result_names[] = {
    [VERDICT_PASS] = "pass", [VERDICT_FAIL] = "fail", [VERDICT_INCOMPLETE] = "incomplete"};

struct tally {
    size_t ok, faulty, missing;
};

/* The gravest fault in one direction of a pair, over all tests. `cell` is NULL for none. */
struct fault {
    const struct run_test *test;
    const struct cell *cell;
    struct pair pair;
};

static struct tally count_cells(const struct run *run)
{
    size_t by_status[CELL_STATUS_COUNT] = {0};
    for (uint32_t t = 0; t < run->test_count; t++)
        for (size_t i = 0, count = run_cell_count(run, run->tests[t]); i < count; i++)
            by_status[run->tests[t]->cells[i].status]++;
    struct tally tally = {.ok = by_status[CELL_OK],
                          .missing = by_status[CELL_NOT_RUN] + by_status[CELL_UNSUPPORTED]};
    for (int status = 0; status < CELL_STATUS_COUNT; status++)
        tally.faulty += cell_status_is_fault(status) ? by_status[status] : 0;
    return tally;
}

static enum verdict_result judge(const struct run *run, struct tally tally)
{
    if (tally.faulty)
        return VERDICT_FAIL;
    return !run->complete || tally.missing ? VERDICT_INCOMPLETE : VERDICT_PASS;
}

static char *summarise(const struct run *run, struct tally tally)
{
    char *faulty = tally.faulty ? format_text(", %zu failed", tally.faulty) : copy_text("");
    char *missing = tally.missing ? format_text(", %zu missing", tally.missing) : copy_text("");
    char *summary = format_text("%s: %zu of %zu cells ok%s%s. %sSpeeds are not "
                                "judged.",
                                result_names[judge(run, tally)], tally.ok,
                                tally.ok + tally.faulty + tally.missing, faulty, missing,
                                run->complete ? "" : "The run did not finish. ");
    free(faulty);
    free(missing);
    return summary;
}

/* Wrong data outranks no data. */
static int gravity(const struct cell *cell)
{
    if (!cell || !cell_status_is_fault(cell->status))
        return 0;
    return cell->status == CELL_CORRUPT ? 2 : 1;
}

static struct fault find_fault(const struct run *run, uint32_t src, uint32_t dst)
{
    struct fault fault = {.pair = {src, dst}};
    for (uint32_t t = 0; t < run->test_count; t++) {
        const struct cell *cell = run_cell(run, run->tests[t], src, dst);
        if (gravity(cell) > gravity(fault.cell)) {
            fault.test = run->tests[t];
            fault.cell = cell;
        }
    }
    return fault;
}

/* Takes `endpoints` and `message`. */
static json_t *new_finding(const char *kind, const char *scope, const char *direction,
                           json_t *endpoints, char *message)
{
    json_t *finding =
        json_pack("{ss ss ss ss so so}", "kind", kind, "severity", "fault", "scope", scope,
                  "direction", direction, "endpoints", endpoints, "message", run_text(message));
    free(message);
    return finding;
}

static json_t *describe_fault(const struct run *run, struct fault fault, bool both_ways)
{
    enum cell_status status = fault.cell->status;
    const char *kind = cell_status_name(status == CELL_TIMEOUT ? CELL_UNREACHABLE : status);
    const char *detail = run_label_at(run, fault.cell->label)->detail;
    char *cause = format_text("%s in %s%s%s", cell_status_name(status), fault.test->name,
                              *detail ? ": " : "", detail);
    char *src = run_endpoint_name(run, fault.pair.src);
    char *dst = run_endpoint_name(run, fault.pair.dst);
    json_t *finding = NULL;
    if (fault.pair.src == fault.pair.dst)
        finding = new_finding(kind, "endpoint", "both", json_pack("[i]", (int)fault.pair.src),
                              format_text("%s: %s", src, cause));
    else
        finding = new_finding(kind, "link", both_ways ? "both" : "tx",
                              json_pack("[ii]", (int)fault.pair.src, (int)fault.pair.dst),
                              format_text("%s to %s: %s%s", src, dst, cause,
                                          both_ways ? "; the other direction fails too" : ""));
    free(dst);
    free(src);
    free(cause);
    return finding;
}

static void add_findings(const struct run *run, json_t *findings)
{
    size_t unlisted = 0;
    for (uint32_t a = 0; a < run->endpoint_count; a++) {
        for (uint32_t b = a; b < run->endpoint_count; b++) {
            struct fault out = find_fault(run, a, b);
            struct fault back = find_fault(run, b, a);
            struct fault gravest = gravity(back.cell) > gravity(out.cell) ? back : out;
            if (!gravest.cell)
                continue;
            if (json_array_size(findings) < MOST_FINDINGS)
                json_array_append_new(findings,
                                      describe_fault(run, gravest, out.cell && back.cell));
            else
                unlisted++;
        }
    }
    if (unlisted)
        json_array_append_new(
            findings,
            new_finding("failed", "fabric", "both", json_array(),
                        format_text("%zu more pairs have faults; cells.csv lists them", unlisted)));
}

enum verdict_result verdict_judge(struct run *run)
{
    struct tally tally = count_cells(run);
    json_t *findings = json_array();
    if (tally.faulty)
        add_findings(run, findings);
    char *summary = summarise(run, tally);
    json_decref(run->verdict);
    run->verdict = json_pack("{ss ss sb s{sI sI sI} so}", "result", result_names[judge(run, tally)],
                             "summary", summary, "speeds_judged", false, "cells", "ok",
                             (json_int_t)tally.ok, "failed", (json_int_t)tally.faulty, "missing",
                             (json_int_t)tally.missing, "findings", findings);
    free(summary);
    return judge(run, tally);
}
