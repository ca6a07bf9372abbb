#include "bench/plateau.h"

#include <math.h>

#include "bench/triage.h"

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

/* Seconds of sampling at one size. Duplex needs its queues to settle, and gets a cell's. */
static const double TRIAL_BUDGET = 0.1;
/* Factors: between a cell and the trials, and of the fastest's gain from a larger size. */
static const double UNREPRESENTATIVE = 1.25, WORTH_REPEATING = 1.01;

/* Pairs of the class that may work, from the first round that has any. */
static size_t pick_pairs(const struct runner *runner, const struct schedule *schedule, int class,
                         struct pair out[TRIAL_PAIRS])
{
    size_t count = 0;
    for (size_t round = 0; round < schedule->round_count && !count; round++)
        for (size_t i = schedule->first[round];
             i < schedule->first[round + 1] && count < TRIAL_PAIRS; i++)
            if (path_class_of(runner->map, schedule->pairs[i]) == class &&
                triage_is_promising(runner, schedule->pairs[i]))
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
        struct attempt tries[TRIAL_PAIRS * MAX_WAYS];
        if (!triage_round(runner, pairs, count, KEEP_FAILURES, tries))
            return false;
        for (size_t i = 0; i < count * runner_ways(runner); i++)
            if (tries[i].cell.status == CELL_OK)
                *rate = fmax(*rate, tries[i].cell.value);
    }
    return true;
}

/* The smallest size on the plateau, and the GB/s there and at `known_bytes`. */
struct plateau {
    uint64_t bytes;
    double rate, known_rate;
};

/* Trials at `known_bytes` count as `known_ceiling` GB/s at most. */
static bool climb(struct runner *runner, const struct schedule *schedule, int class,
                  uint64_t known_bytes, double known_ceiling, struct plateau *out)
{
    uint64_t capacity = runner->session->plan.capacity[class], least = capacity;
    uint64_t floor_bytes = runner_ways(runner) > 1 ? LEAST_DUPLEX_BYTES : LEAST_BYTES;
    for (int i = 1; i < MAX_STEPS && least / STEP >= floor_bytes; i++)
        least /= STEP;
    runner->stage = "finding the message size";
    runner->budget = runner_ways(runner) > 1 ? CELL_BUDGET : TRIAL_BUDGET;

    /* A flat step need not be the plateau: libraries change protocol with the size. */
    double rates[MAX_STEPS] = {0}, best = 0;
    uint64_t *bytes = &runner->message_bytes[class];
    *bytes = least;
    for (int i = 0; *bytes <= capacity && i < MAX_STEPS; i++, *bytes *= STEP) {
        if (!try_size(runner, schedule, class, &rates[i]))
            return false;
        if (*bytes == known_bytes)
            out->known_rate = rates[i] = fmin(rates[i], known_ceiling);
        best = fmax(best, rates[i]);
        if ((double)*bytes >= LONG_MESSAGE * rates[i] * 1e9)
            break;
    }
    int step = 0;
    for (out->bytes = least; rates[step] < PLATEAU * best; step++)
        out->bytes *= STEP;
    out->rate = rates[step];
    runner->budget = CELL_BUDGET;
    return true;
}

bool plateau_find(struct runner *runner, const struct schedule *schedule, int class)
{
    struct plateau found = {0};
    bool going = climb(runner, schedule, class, 0, INFINITY, &found);
    runner->message_bytes[class] = found.bytes;
    runner->trial_rate[class] = found.rate;
    return going;
}

struct extreme {
    struct pair pair;
    double rate;
};

/* As in a trial, a pair has the rate of its better way. */
static void find_extremes(const struct runner *runner, const struct schedule *schedule, int class,
                          struct extreme *slowest, struct extreme *fastest)
{
    *slowest = (struct extreme){.rate = INFINITY};
    *fastest = (struct extreme){};
    for (size_t i = 0; i < schedule->first[schedule->round_count]; i++) {
        struct pair pair = schedule->pairs[i];
        double better_way = 0;
        for (int way = 0; way < runner_ways(runner); way++) {
            const struct cell *cell = runner_cell(runner, pair_way(pair, way));
            if (path_class_of(runner->map, pair) == class && cell->status == CELL_OK)
                better_way = fmax(better_way, cell->value);
        }
        if (better_way > 0 && better_way < slowest->rate)
            *slowest = (struct extreme){pair, better_way};
        if (better_way > fastest->rate)
            *fastest = (struct extreme){pair, better_way};
    }
}

bool plateau_revisit(struct runner *runner, const struct schedule *schedule, int class,
                     bool *changed)
{
    struct extreme slowest, fastest;
    find_extremes(runner, schedule, class, &slowest, &fastest);
    uint64_t before = runner->message_bytes[class];
    double promised = runner->trial_rate[class];
    struct plateau found = {0};
    bool going = true;
    *changed = false;
    if (fastest.rate >= promised * UNREPRESENTATIVE) {
        going = climb(runner, &(struct schedule){1, (size_t[]){0, 1}, &fastest.pair}, class, before,
                      INFINITY, &found);
        *changed = going && found.bytes > before && found.rate > found.known_rate * WORTH_REPEATING;
    } else if (runner_ways(runner) > 1 && isfinite(promised) &&
               slowest.rate * UNREPRESENTATIVE <= promised) {
        /*
         * In duplex a size can be fast by luck: MPI's two rendezvous interleave well now and then.
         * A pair that its link slows gains nothing like the trials' rate from another size.
         */
        going = climb(runner, &(struct schedule){1, (size_t[]){0, 1}, &slowest.pair}, class, before,
                      slowest.rate, &found);
        *changed = going && found.rate > slowest.rate * UNREPRESENTATIVE &&
                   found.rate * UNREPRESENTATIVE > promised;
    }
    runner->message_bytes[class] = *changed ? found.bytes : before;
    return going;
}
