#include "bench/sweep.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/triage.h"
#include "report/alloc.h"

enum { LEAST_BYTES = 256, MOST_POINTS = 40 };
/* A size within this share of the best is on the plateau. */
static const double PLATEAU = 0.98;
/* Seconds: of a message that ends the curve on a slow link, and of sampling at one size. */
static const double LONG_MESSAGE = 0.02, POINT_BUDGET = 0.2;
/*
 * A warm-up covers the working set, which small messages could take minutes over. It is cut to
 * what these seconds move: messages that slow are held back by their own cost, and not by memory.
 */
static const double LONG_WINDOW = 0.1;

struct curve {
    int count;
    struct point {
        uint64_t bytes;
        double value, uncertainty; /* GB/s */
    } points[MOST_POINTS];
};

static int by_value(const void *left, const void *right)
{
    float a = (*(const struct cell *const *)left)->value;
    float b = (*(const struct cell *const *)right)->value;
    return (a > b) - (a < b);
}

/* The pair with the class's median cell, so that a faulty link does not stand for the rest. */
static bool find_typical(const struct runner *runner, int class, struct pair *out)
{
    const struct run *run = runner->session->run;
    const struct run_test *results = runner->results;
    size_t count = 0, all = run_cell_count(run, results);
    const struct cell **good = allocate(all, sizeof(const struct cell *));
    for (size_t i = 0; i < all; i++)
        if (runner->map->class_of[i] == class && results->cells[i].status == CELL_OK)
            good[count++] = &results->cells[i];
    qsort(good, count, sizeof(const struct cell *), by_value);
    if (count)
        *out = run_cell_pair(run, results, (size_t)(good[count / 2] - results->cells));
    free(good);
    return count;
}

/* Powers of two, and then the buffer's size, or the first size that is long at this GB/s. */
static void choose_sizes(uint64_t most, double value, struct curve *curve)
{
    for (uint64_t bytes = LEAST_BYTES; curve->count < MOST_POINTS; bytes *= 2) {
        curve->points[curve->count++].bytes = bytes < most ? bytes : most;
        if (bytes >= most || (double)bytes >= LONG_MESSAGE * value * 1e9)
            break;
    }
}

/* From the largest size down. A failure ends the curve there, and becomes the pair's cell. */
static bool trace(struct runner *runner, int class, struct pair pair, struct curve *curve)
{
    uint64_t *capacity = &runner->session->plan.capacity[class], most = *capacity;
    uint64_t chosen = runner->message_bytes[class];
    double value = runner_cell(runner, pair)->value;
    choose_sizes(most, value, curve);
    bool going = true;
    int first = curve->count;
    for (; first > 0; first--) {
        struct point *point = &curve->points[first - 1];
        runner->message_bytes[class] = point->bytes;
        *capacity =
            (uint64_t)fmin(fmax(LONG_WINDOW * value * 1e9, (double)point->bytes), (double)most);
        struct attempt tries[2];
        going = triage_round(runner, &pair, 1, KEEP_FAILURES, tries);
        if (!going || tries[0].cell.status != CELL_OK)
            break;
        point->value = value = tries[0].cell.value;
        point->uncertainty = tries[0].cell.uncertainty;
    }
    curve->count -= first;
    memmove(curve->points, curve->points + first, curve->count * sizeof *curve->points);
    *capacity = most;
    runner->message_bytes[class] = chosen;
    return going;
}

static const struct point *first_reaching(const struct curve *curve, double value)
{
    const struct point *point = curve->points;
    while (point->value < value)
        point++;
    return point;
}

/* Between two sizes, a message's time is taken to grow in step with its bytes. */
static double bytes_giving(double value, const struct point *below, const struct point *above)
{
    double time = (double)below->bytes / below->value;
    double slope =
        ((double)above->bytes / above->value - time) / (double)(above->bytes - below->bytes);
    return value * (time - slope * (double)below->bytes) / (1 - value * slope);
}

static void describe(const struct curve *curve, json_t *entry)
{
    json_t *points = json_array();
    double best = 0;
    for (const struct point *point = curve->points; point < curve->points + curve->count; point++) {
        json_array_append_new(points,
                              json_pack("{sI sf sf}", "bytes", (json_int_t)point->bytes, "value",
                                        point->value, "uncertainty", point->uncertainty));
        best = fmax(best, point->value);
    }
    json_object_set_new(entry, "points", points);
    if (!curve->count)
        return;
    json_object_set_new(entry, "plateau_value", json_real(best));
    const struct point *plateau = first_reaching(curve, PLATEAU * best);
    if (plateau < curve->points + curve->count - 1)
        json_object_set_new(entry, "plateau_bytes", json_integer((json_int_t)plateau->bytes));
    const struct point *half = first_reaching(curve, best / 2);
    if (half > curve->points)
        json_object_set_new(entry, "half_bytes",
                            json_integer(llround(bytes_giving(best / 2, half - 1, half))));
}

bool sweep_test(struct runner *runner)
{
    if (runner_is_latency(runner))
        return true;
    json_t *curves = runner_list(runner, "sweep");
    json_array_clear(curves);
    runner->stage = "sweeping message sizes";
    runner->budget = runner_ways(runner) > 1 ? CELL_BUDGET : POINT_BUDGET;
    runner->apart = true;
    bool going = true;
    for (int class = 0; going && class < runner->session->plan.paths.class_count; ++class) {
        struct pair pair;
        if (!runner_measures(runner, class) || !find_typical(runner, class, &pair))
            continue;
        struct curve curve = {0};
        going = trace(runner, class, pair, &curve);
        json_t *entry = session_class_json(runner->session, class);
        json_object_update_new(entry,
                               json_pack("{si si}", "src", (int)pair.src, "dst", (int)pair.dst));
        describe(&curve, entry);
        json_array_append_new(curves, entry);
    }
    runner->budget = CELL_BUDGET;
    runner->apart = false;
    return going;
}
