#include "report/text_totals.h"

#include "report/alloc.h"
#include "report/figure_text.h"
#include "report/json_fields.h"
#include "report/phrases.h"
#include "report/run_totals.h"
#include "report/samples.h"
#include "report/text_line.h"

enum { MOST_TURNS = 9, LOWEST_TURNS = 3 };

static void print_turn(FILE *out, const struct run *run, const struct run_test *test,
                       const struct turn_totals *totals, uint32_t index)
{
    const struct turn_total *turn = &totals->items[index];
    bool into = turn->dst != NO_ENDPOINT;
    char *remark = nullptr;
    if (turn->flows > 1 && (into || turn->src != NO_ENDPOINT)) {
        char *name = run_endpoint_name(run, into ? turn->dst : turn->src);
        append_text(&remark, "", "  %s %s", into ? "to" : "from", name);
        free(name);
    }
    if (turn->measured < turn->flows)
        append_text(&remark, ",", "%s%u not measured", remark ? " " : "  ",
                    turn->flows - turn->measured);
    text_print_line(out, "  %4u %6u %10s %9s %9s%s", index + 1, turn->flows,
                    turn_has_total(test, turn) ? text_figure(turn->total).text : "-",
                    turn->measured ? text_figure(turn->minimum).text : "-",
                    turn->measured ? text_figure(turn->maximum).text : "-", remark ? remark : "");
    free(remark);
}

/* Of many turns: those with the lowest totals, and the range of all. */
static void print_lowest(FILE *out, const struct run *run, const struct run_test *test,
                         const struct turn_totals *totals)
{
    float *sums = allocate(totals->count, sizeof *sums);
    size_t count = 0, shown = 0;
    for (uint32_t i = 0; i < totals->count; i++)
        if (turn_has_total(test, &totals->items[i]))
            sums[count++] = (float)totals->items[i].total;
    double median = quantile_of(sums, count, 0.5);
    float highest_shown = count ? sums[(count < LOWEST_TURNS ? count : LOWEST_TURNS) - 1] : 0;
    for (uint32_t i = 0; i < totals->count && shown < LOWEST_TURNS; i++)
        if (turn_has_total(test, &totals->items[i]) &&
            (float)totals->items[i].total <= highest_shown) {
            print_turn(out, run, test, totals, i);
            shown++;
        }
    if (count)
        text_print_line(out, "  Those are the lowest of %zu totals: min %s, median %s, max %s",
                        count, text_figure(sums[0]).text, text_figure(median).text,
                        text_figure(sums[count - 1]).text);
    else
        text_print_line(out, "  No turn has a total: each lacks a flow.");
    free(sums);
}

void text_print_totals(FILE *out, const struct run *run, const struct run_test *test)
{
    struct turn_totals totals = run_totals(run, test);
    if (totals.count && test->unit == UNIT_GBPS) {
        text_print_line(out, "  %4s %6s %10s %9s %9s", "turn", "flows", "total", "slowest",
                        "fastest");
        if (totals.count > MOST_TURNS)
            print_lowest(out, run, test, &totals);
        for (uint32_t i = 0; totals.count <= MOST_TURNS && i < totals.count; i++)
            if (totals.items[i].flows)
                print_turn(out, run, test, &totals, i);
    }
    if (number_at(test->parameters, "seed") > 0)
        text_print_line(out, "  --seed %.0f draws these flows again",
                        number_at(test->parameters, "seed"));
    free(totals.items);
}
