/* libFuzzer's entry for every reader. MESHBW_READER names one, and scripts/fuzz runs them all. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/patterns/flows_file.h"
#include "bench/topo/gres.h"
#include "report/alloc.h"
#include "report/cells_csv.h"
#include "report/compare/comparison.h"
#include "report/criteria.h"
#include "report/export/junit.h"
#include "report/export/matrix.h"
#include "report/export/prometheus.h"
#include "report/hostlist.h"
#include "report/html/page.h"
#include "report/load.h"
#include "report/run_json.h"
#include "report/text.h"
#include "report/verdict.h"

/* Larger runs are only read, or they would take all the time. */
enum { MOST_JUDGED = 64 };

static char *folder, *input, *output;
static FILE *sink;
static char why[WHY_BYTES];

/* Linked with --wrap, so that an Include in the input opens nothing outside the scratch folder. */
struct lines *__real_lines_open(const char *path, char cause[WHY_BYTES]);
struct lines *__wrap_lines_open(const char *path, char cause[WHY_BYTES])
{
    if (!strncmp(path, folder, strlen(folder)) && !strstr(path, ".."))
        return __real_lines_open(path, cause);
    explain(cause, "outside the scratch folder");
    return nullptr;
}

static void require(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "not so: %s (%s)\n", what, why);
    abort();
}

static void store(const char *path, const struct run *run)
{
    FILE *file = fopen(path, "we");
    require(file, "the scratch folder can be written");
    run_json_write(file, run);
    fclose(file);
}

static struct run *stored_run(void)
{
    struct run *run = run_json_read("tests/format1/complete/run.json", why);
    require(run, "the fuzzer runs in the repository's root");
    return run;
}

static void compare_with_stored(const struct run *run)
{
    struct run *stored = stored_run();
    comparison_free(comparison_new(stored, run, &(struct compare_rules){0}, why));
    comparison_free(comparison_new(run, stored, &(struct compare_rules){0}, why));
    run_free(stored);
}

/* Whatever was read can be judged, compared and printed, and its JSON reads back. */
static void use(struct run *run)
{
    if (run->endpoint_count > MOST_JUDGED)
        return;
    verdict_judge(run);
    text_print_run(sink, run);
    cells_csv_write(sink, run);
    export_junit(sink, run);
    export_prometheus(sink, run);
    export_matrix(sink, run, run->test_count ? run->tests[0]->name : "", why);
    export_matrix(sink, run, "sweep", why);
    html_write_run(sink, run);
    compare_with_stored(run);
    store(output, run);
    struct run *again = run_json_read(output, why);
    require(again, "a run's JSON reads back");
    run_free(again);
}

static void read_run(void)
{
    struct run *run = run_load(input, why);
    require(run || *why, "a refusal says why");
    if (run)
        use(run);
    run_free(run);
}

/* The input is the cells.csv of a killed run. */
static void read_killed(void)
{
    struct run *run = run_load(folder, why);
    if (run)
        use(run);
    run_free(run);
}

static void judge_by(struct criteria_options options)
{
    struct criteria *criteria = criteria_read(&options, why);
    require(criteria || *why, "a refusal says why");
    if (!criteria)
        return;
    struct run *run = stored_run();
    if (criteria_apply_to_endpoints(criteria, run, why) &&
        criteria_apply_to_tests(criteria, run, why))
        use(run);
    run_free(run);
    criteria_free(criteria);
}

static void read_limits(void)
{
    judge_by((struct criteria_options){.limits = input});
}

static void read_topology(void)
{
    judge_by((struct criteria_options){.topology = input});
}

static void read_flows(void)
{
    struct run *run = stored_run();
    uint16_t *turns = allocate(pair_set_size(&run->pairs), sizeof *turns);
    require(flows_file_read(input, run, turns, why) || *why, "a refusal says why");
    free(turns);
    run_free(run);
}

static void read_gres(void)
{
    struct gres_file file;
    require(gres_read(input, "node1", &file, why) || *why, "a refusal says why");
    gres_free(&file);
}

static void count_name(const char *name, void *count)
{
    require(strlen(name) <= MAX_NAME_BYTES, "a name is within the limit");
    ++*(size_t *)count;
}

static const char *input_text;

static void read_hostlist(void)
{
    enum { MOST_VISITED = 10000 };
    size_t counted = 0, visited = 0;
    if (!hostlist_count(input_text, &counted, why) || counted > MOST_VISITED)
        return;
    hostlist_visit(input_text, count_name, &visited);
    require(counted == visited, "a list has as many names as were counted");
}

static const struct reader {
    const char *name, *file;
    void (*read)(void);
} readers[] =
    {
        {"cells", "input", read_run},         {"killed", CELLS_FILE, read_killed},
        {"run", "input", read_run},           {"log", "input", read_run},
        {"limits", "input", read_limits},     {"cabling", "input", read_topology},
        {"topology", "input", read_topology}, {"gres", "input", read_gres},
        {"hostlist", "input", read_hostlist}, {"flows", "input", read_flows},
},
  *chosen;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc, (void)argv;
    const char *name = getenv("MESHBW_READER");
    folder = getenv("MESHBW_SCRATCH");
    for (size_t i = 0; name && i < sizeof readers / sizeof *readers; i++)
        chosen = strcmp(name, readers[i].name) ? chosen : &readers[i];
    require(chosen && folder, "MESHBW_READER names a reader, and MESHBW_SCRATCH a folder");
    input = format_text("%s/%s", folder, chosen->file);
    output = format_text("%s/output", folder);
    sink = fopen("/dev/null", "we");
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    FILE *file = fopen(input, "we");
    require(file && fwrite(data, 1, size, file) == size && !fclose(file), "the input is saved");
    char *text = memcpy(allocate(size + 1, 1), data, size);
    input_text = text;
    *why = '\0';
    chosen->read();
    free(text);
    return 0;
}
