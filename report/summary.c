#include "report/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/order.h"

/* Paths are few, so a search is quick. */
static uint32_t find_or_add_path(struct test_summary *summary, const struct cell_label *label)
{
    for (uint32_t i = 0; i < summary->path_count; i++) {
        const struct cell_label *known = summary->paths[i].commonest;
        if (!strcmp(known->transport, label->transport) && !strcmp(known->path, label->path))
            return i;
    }
    summary->paths[summary->path_count] =
        (struct path_summary){.commonest = label, .least_bytes = UINT64_MAX};
    return summary->path_count++;
}

/* `uses` counts the measured cells of each label. */
static void group_labels(struct test_summary *summary, const size_t *uses)
{
    uint32_t label_count = run_label_count(summary->run);
    size_t *most_uses = allocate(label_count, sizeof *most_uses); /* by path */
    for (uint32_t i = 0; i < label_count; i++) {
        if (!uses[i])
            continue;
        const struct cell_label *label = run_label_at(summary->run, i);
        uint32_t number = summary->path_of_label[i] = find_or_add_path(summary, label);
        struct path_summary *path = &summary->paths[number];
        path->count += uses[i];
        if (label->bytes < path->least_bytes)
            path->least_bytes = label->bytes;
        if (label->bytes > path->most_bytes)
            path->most_bytes = label->bytes;
        if (uses[i] > most_uses[number]) {
            most_uses[number] = uses[i];
            path->commonest = label;
        }
    }
    free(most_uses);
    for (uint32_t i = 0; i < label_count; i++) {
        if (!uses[i])
            continue;
        struct path_summary *path = &summary->paths[summary->path_of_label[i]];
        if (!strcmp(run_label_at(summary->run, i)->detail, path->commonest->detail))
            path->detail_count += uses[i];
    }
}

static void find_range(struct test_summary *summary, uint32_t number)
{
    struct path_summary *path = &summary->paths[number];
    float *values = allocate(path->count, sizeof *values);
    size_t count = 0;
    path->minimum = INFINITY;
    for (const struct cell *cell = summary->test->cells; count < path->count; cell++) {
        if (cell->status != CELL_OK || summary->path_of_label[cell->label] != number)
            continue;
        values[count++] = cell->value;
        path->minimum = cell->value < path->minimum ? cell->value : path->minimum;
        path->maximum = cell->value > path->maximum ? cell->value : path->maximum;
    }
    double below = figure_in_order(values, count, (count - 1) / 2);
    path->median = (below + figure_in_order(values, count, count / 2)) / 2;
    free(values);
}

struct test_summary summary_of(const struct run *run, const struct run_test *test)
{
    struct test_summary summary = {.run = run, .test = test};
    size_t *uses = allocate(run_label_count(run), sizeof *uses);
    for (size_t i = 0, count = run_cell_count(run, test); i < count; i++) {
        summary.status_counts[test->cells[i].status]++;
        uses[test->cells[i].label] += test->cells[i].status == CELL_OK;
    }
    summary.path_of_label = allocate(run_label_count(run), sizeof *summary.path_of_label);
    summary.paths = allocate(run_label_count(run), sizeof *summary.paths);
    group_labels(&summary, uses);
    free(uses);
    for (uint32_t i = 0; i < summary.path_count; i++)
        find_range(&summary, i);
    return summary;
}

void summary_free(struct test_summary *summary)
{
    free(summary->paths);
    free(summary->path_of_label);
}

double summary_median(const struct test_summary *summary, const struct cell *cell)
{
    return summary->paths[summary->path_of_label[cell->label]].median;
}

double summary_shortfall(const struct test_summary *summary, const struct cell *cell)
{
    double median = summary_median(summary, cell);
    double excess = median > 0 ? cell->value / median - 1 : 0;
    return summary->test->unit == UNIT_GBPS ? -excess : excess;
}
