#include "bench/report.h"

#include <string.h>

#include "bench/answer.h"
#include "bench/check.h"
#include "report/cells_csv.h"
#include "report/export/junit.h"
#include "report/export/matrix.h"
#include "report/export/prometheus.h"
#include "report/html/page.h"
#include "report/run_json.h"
#include "report/text.h"
#include "report/verdict.h"

static const struct format {
    const char *name;
    void (*write)(FILE *out, const struct run *run);
} formats[] = {
    {"text", text_print_run}, {"csv", cells_csv_write}, {"json", run_json_write},
    {"html", html_write_run}, {"junit", export_junit},  {"prometheus", export_prometheus},
};

static const struct format *choose_format(const struct options *options, char why[WHY_BYTES])
{
    const char *usual = options->matrix ? "csv" : "text";
    const char *name = options->format ? options->format : usual;
    if (options->matrix && strcasecmp(name, "csv") != 0) {
        explain(why, "--matrix gives CSV; leave it out for --format %.80s", name);
        return nullptr;
    }
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++)
        if (!strcasecmp(name, formats[i].name))
            return &formats[i];
    explain(why, "--format: report prints text, csv, json, html, junit or prometheus, not '%.80s'",
            name);
    return nullptr;
}

static bool convert(const struct options *options, char why[WHY_BYTES])
{
    const struct format *format = choose_format(options, why);
    struct run *run = format ? check_load(options, why) : nullptr;
    if (!run)
        return false;
    bool converted = true;
    if (options->matrix) {
        converted = export_matrix(stdout, run, options->matrix, why);
    } else {
        verdict_judge(run);
        format->write(stdout, run);
    }
    run_free(run);
    return converted;
}

enum exit_status report_command(const struct options *options)
{
    char why[WHY_BYTES];
    return convert(options, why) ? answer_status("report", VERDICT_PASS) : console_refuse(why);
}
