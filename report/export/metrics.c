#include "report/export/metrics.h"

#include <stdarg.h>
#include <stdlib.h>

#include "report/escape.h"

static void write_label(FILE *out, const char *name, const char *value)
{
    char *printable = escape_text(value, KEEP_PRINTABLE);
    fprintf(out, "%s=\"", name);
    for (const char *next = printable; *next; next++) {
        if (*next == '\\' || *next == '"')
            putc_unlocked('\\', out);
        putc_unlocked(*next, out);
    }
    putc_unlocked('"', out);
    free(printable);
}

void metric_sample(struct metric *metric, double value, ...)
{
    FILE *out = metric->out;
    if (!metric->samples++)
        fprintf(out, "# HELP meshbw_%s %s\n# TYPE meshbw_%s gauge\n", metric->name, metric->help,
                metric->name);
    fprintf(out, "meshbw_%s", metric->name);
    char opening = '{';
    va_list labels;
    va_start(labels, value);
    for (const char *name; (name = va_arg(labels, const char *));) {
        const char *text = va_arg(labels, const char *);
        if (!text || !*text)
            continue;
        putc_unlocked(opening, out);
        write_label(out, name, text);
        opening = ',';
    }
    va_end(labels);
    fprintf(out, "%s %.15g\n", opening == ',' ? "}" : "", value);
}
