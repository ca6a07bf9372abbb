#include "bench/plateau.h"

#include <math.h>

enum {
    TRIAL_PAIRS = 3, /* so that one slow link does not set the size for all */
    STEP = 4,
    MAX_STEPS = 6,
    LEAST_BYTES = 64 << 10,
    /* Both ways at once, the handshake of a long message can queue behind the other way's data. */
    LEAST_DUPLEX_BYTES = 16 << 10,
};
/* A size within this share of the best is on the plateau. */
static const double PLATEAU = 0.995;
/* Seconds. Beside a message this long the cost of starting one is lost, so the search ends. */
static const double LONG_MESSAGE = 0.002;

/* Pairs of the class that have not failed, from the first round that has any. */
static size_t pick_pairs(const struct runner *runner, const struct schedule *schedule, int class,
                         struct pair out[TRIAL_PAIRS])
{
    size_t count = 0;
    for (size_t round = 0; round < schedule->round_count && !count; round++)
        for (size_t i = schedule->first[round];
             i < schedule->first[round + 1] && count < TRIAL_PAIRS; i++)
            if (path_class_of(runner->map, schedule->pairs[i]) == class &&
                !cell_has_failed(runner_cell(runner, schedule->pairs[i])))
                out[count++] = schedule->pairs[i];
    return count;
}

/* The best GB/s at the present size; 0 when every pair of the class has failed. */
static bool try_size(struct runner *runner, const struct schedule *schedule, int class,
                     double *rate)
{
    struct pair pairs[TRIAL_PAIRS];
    *rate = 0;
    for (size_t count; *rate == 0 && (count = pick_pairs(runner, schedule, class, pairs));) {
        struct cell cells[TRIAL_PAIRS * MAX_FLOWS];
        if (!runner_round(runner, pairs, count, KEEP_FAILURES, cells))
            return false;
        for (size_t i = 0; i < count * runner_ways(runner); i++)
            if (cells[i].status == CELL_OK)
                *rate = fmax(*rate, cells[i].value);
    }
    return true;
}

bool plateau_find(struct runner *runner, const struct schedule *schedule, int class)
{
    uint64_t capacity = runner->session->plan.capacity[class], least = capacity;
    uint64_t floor_bytes = runner_ways(runner) > 1 ? LEAST_DUPLEX_BYTES : LEAST_BYTES;
    for (int i = 1; i < MAX_STEPS && least / STEP >= floor_bytes; i++)
        least /= STEP;

    /* A flat step need not be the plateau: libraries change protocol with the size. */
    double rates[MAX_STEPS] = {0}, best = 0;
    uint64_t *bytes = &runner->message_bytes[class];
    *bytes = least;
    for (int i = 0; *bytes <= capacity && i < MAX_STEPS; i++, *bytes *= STEP) {
        if (!try_size(runner, schedule, class, &rates[i]))
            return false;
        best = fmax(best, rates[i]);
        if ((double)*bytes >= LONG_MESSAGE * rates[i] * 1e9)
            break;
    }
    *bytes = least;
    for (int i = 0; rates[i] < PLATEAU * best; i++)
        *bytes *= STEP;
    return true;
}
