/* A multicast cell crosses the links of a whole team, so its failure is laid to no one part. */
#include <string.h>

#include "report/verdict/judge.h"

bool test_is_multicast(const struct run_test *test)
{
    return strncmp(test->name, "multicast_", strlen("multicast_")) == 0;
}

/* NULL if none has failed. Wrong data outranks no data. */
static const struct cell *worst_cell(const struct run *run, const struct run_test *test)
{
    const struct cell *worst = nullptr, *end = test->cells + run_cell_count(run, test);
    for (const struct cell *cell = test->cells; cell < end; cell++)
        if (cell_status_is_fault(cell->status) &&
            (!worst || (cell->status == CELL_CORRUPT && worst->status != CELL_CORRUPT)))
            worst = cell;
    return worst;
}

static struct finding finding_of(const struct run *run, const struct run_test *test,
                                 const struct cell *cell)
{
    char *name = run_endpoint_name(run, run_cell_pair(run, test, cell - test->cells).src);
    struct finding finding = {
        .kind = cell->status == CELL_CORRUPT  ? KIND_CORRUPT
                : cell->status == CELL_FAILED ? KIND_FAILED
                                              : KIND_UNREACHABLE,
        .fault = true,
        .cause = finding_cause(SCOPE_FABRIC, nullptr, 0),
        .readings = json_array(),
        .message = format_text("Multicast fails somewhere in the team of %s. In %s: %s: %s.", name,
                               test->name, cell_status_name(cell->status),
                               run_label_at(run, cell->label)->detail),
        .next = "The mesh tests name a bad link or device. If they pass, check the switches and "
                "the fabric manager's log.",
    };
    free(name);
    return finding;
}

void judge_multicast(struct judge *judge)
{
    const struct run *run = judge->run;
    struct finding finding = {0};
    for (uint32_t t = 0; t < run->test_count; t++) {
        const struct run_test *test = run->tests[t];
        if (!test_is_multicast(test))
            continue;
        judge_skip(judge, format_text("multicast rates"),
                   "each is that of its team's slowest link; --limits can bound them");
        const struct cell *worst = worst_cell(run, test);
        if (worst && !finding.fault)
            finding = finding_of(run, test, worst);
        if (worst)
            json_array_append_new(finding.readings,
                                  json_pack("{so}", "test", run_text(test->name)));
    }
    if (finding.fault)
        findings_add(&judge->findings, finding);
}
