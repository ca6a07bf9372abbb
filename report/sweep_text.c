#include "report/sweep_text.h"

#include <math.h>
#include <stdlib.h>

#include "report/figure_text.h"
#include "report/json_fields.h"
#include "report/text_line.h"

/* A stored run may have been edited, so a number may be missing, negative or huge. */
static double amount_at(const json_t *object, const char *key)
{
    return fmin(fmax(number_at(object, key), 0), 0x1p62);
}

static struct figure size_at(const json_t *object, const char *key)
{
    return text_size((uint64_t)amount_at(object, key));
}

static void print_heading(FILE *out, const struct run *run, const json_t *curve)
{
    double last = run->endpoint_count - 1.0;
    uint32_t src = (uint32_t)fmin(amount_at(curve, "src"), last);
    uint32_t dst = (uint32_t)fmin(amount_at(curve, "dst"), last);
    char *from = run_endpoint_name(run, src), *to = run_endpoint_name(run, dst);
    text_print_line(out, "  sweep of %s %s, on %s%s%s", text_at(curve, "transport"),
                    text_at(curve, "class"), from, src == dst ? "" : " -> ", src == dst ? "" : to);
    free(to);
    free(from);
}

static void print_curve(FILE *out, const json_t *curve)
{
    static const char bar[] = " ########################################";
    const json_t *points = json_object_get(curve, "points");
    double best = amount_at(curve, "plateau_value");
    if (best == 0) {
        text_print_line(out, "    no size was measured");
        return;
    }
    for (size_t i = 0; i < json_array_size(points); i++) {
        const json_t *point = json_array_get(points, i);
        double value = amount_at(point, "value");
        int length = (int)lround(fmin(value / best, 1) * (double)(sizeof bar - 2));
        text_print_line(out, "  %10s %9s%.*s", size_at(point, "bytes").text,
                        text_figure(value).text, length ? length + 1 : 0, bar);
    }
    if (json_object_get(curve, "plateau_bytes"))
        text_print_line(out, "  plateau: %s GB/s, from %s", text_figure(best).text,
                        size_at(curve, "plateau_bytes").text);
    else
        text_print_line(out, "  no plateau: %s GB/s, and still rising; -b sets the largest size",
                        text_figure(best).text);
    if (json_object_get(curve, "half_bytes"))
        text_print_line(out, "  half of that: at %s", size_at(curve, "half_bytes").text);
    else
        text_print_line(out, "  half of that: below the smallest size");
}

void sweep_print(FILE *out, const struct run *run, const struct run_test *test)
{
    const json_t *curves = json_object_get(test->parameters, "sweep");
    for (size_t i = 0; i < json_array_size(curves); i++) {
        putc('\n', out);
        print_heading(out, run, json_array_get(curves, i));
        print_curve(out, json_array_get(curves, i));
    }
}
