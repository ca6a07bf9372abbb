#include "bench/compare.h"

#include <string.h>

#include "bench/answer.h"
#include "report/compare/comparison.h"
#include "report/compare/layouts.h"
#include "report/compare/text.h"
#include "report/html/page.h"
#include "report/load.h"

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_HTML, FORMAT_COUNT };

struct job {
    const struct options *options;
    enum format format;
    struct run *runs[MAX_RUNS], *baselines[MAX_RUNS];
    struct comparison *comparisons[MAX_RUNS];
    enum verdict_result result;
    char why[WHY_BYTES];
};

static bool check_options(struct job *job)
{
    static const char *const names[FORMAT_COUNT] = {"text", "json", "html"};
    const struct options *options = job->options;
    while (options->format && job->format < FORMAT_COUNT &&
           strcasecmp(options->format, names[job->format]) != 0)
        job->format++;
    if (job->format == FORMAT_COUNT)
        return explain(job->why, "--format: compare prints text, json or html, not '%.80s'",
                       options->format);
    if (options->labels.count && options->labels.count != options->runs.count)
        return explain(job->why, "--label: there are %d runs; give one for each, in their order",
                       options->runs.count);
    return !options->layouts || !options->baselines.count ||
           explain(job->why,
                   "--layouts has no earlier run to set a --baseline beside; leave one out");
}

static bool load_all(const struct run_list *list, struct run **runs, char why[WHY_BYTES])
{
    for (int i = 0; i < list->count; i++)
        if (!(runs[i] = run_load(list->paths[i], why)))
            return false;
    return true;
}

/* A run goes by its path if it has no label, or one that another has too. */
static void name_all(const struct run_list *list, const struct run_list *labels, struct run **runs)
{
    bool by_path[MAX_RUNS] = {0};
    for (int i = 0; i < list->count; i++)
        for (int other = 0; other < list->count; other++)
            by_path[i] |= !*run_name(runs[i]) ||
                          (other != i && !strcmp(run_name(runs[i]), run_name(runs[other])));
    for (int i = 0; i < list->count; i++)
        if (labels->count || by_path[i])
            run_set_name(runs[i], labels->count ? labels->paths[i] : list->paths[i]);
}

static bool show_layouts(struct job *job)
{
    size_t count = (size_t)job->options->runs.count;
    json_t *layouts = layouts_compare(job->runs, count, job->options->tolerance, job->why);
    if (!layouts)
        return false;
    for (size_t i = 0; i < count; i++)
        job->result = job->runs[i]->complete ? job->result : VERDICT_INCOMPLETE;
    if (job->format == FORMAT_JSON)
        answer_in_json(layouts);
    else
        (job->format == FORMAT_HTML ? html_write_layouts : layouts_print)(stdout, layouts);
    json_decref(layouts);
    return true;
}

static bool show_changes(struct job *job)
{
    const struct options *options = job->options;
    struct compare_rules rules = {options->tolerance, job->baselines,
                                  (size_t)options->baselines.count};
    size_t count = (size_t)options->runs.count - 1;
    for (size_t i = 0; i < count; i++)
        if (!(job->comparisons[i] =
                  comparison_new(job->runs[0], job->runs[i + 1], &rules, job->why)))
            return false;
    job->result = comparisons_result(job->comparisons, count);
    json_t *verdict = comparisons_json(job->comparisons, count);
    if (job->format == FORMAT_JSON)
        answer_in_json(verdict);
    else if (job->format == FORMAT_HTML)
        html_write_comparisons(stdout, job->comparisons, count);
    else
        comparisons_print(stdout, verdict);
    json_decref(verdict);
    return true;
}

static bool conduct(struct job *job)
{
    const struct options *options = job->options;
    if (!check_options(job) || !load_all(&options->runs, job->runs, job->why) ||
        !load_all(&options->baselines, job->baselines, job->why))
        return false;
    name_all(&options->runs, &options->labels, job->runs);
    name_all(&options->baselines, &(struct run_list){0}, job->baselines);
    return options->layouts ? show_layouts(job) : show_changes(job);
}

enum exit_status compare_command(const struct options *options)
{
    struct job job = {.options = options};
    bool done = conduct(&job);
    for (int i = 0; i < MAX_RUNS; i++) {
        comparison_free(job.comparisons[i]);
        run_free(job.runs[i]);
        run_free(job.baselines[i]);
    }
    return done ? answer_status("comparison", job.result) : console_refuse(job.why);
}
