#include "bench/sampler.h"

#include <math.h>
#include <stdlib.h>

enum {
    MIN_SAMPLES = 6, /* the fewest whose range is a 95% interval for the median */
    MIN_GROUPS = 9,  /* the fewest whose interval leaves out one stall at each end */
    MAX_GROUPS = 17,
    ROOMY_GROUP = 16, /* batches; groups multiply only once they are this long */
    LEAST_DEPTH = 4,
};

static const double TARGET = 0.005;
/* Seconds. Past these, and a pipeline of batches for each group, the target widens with the cube of
 * the effort. */
static const double PATIENCE = 0.1;
/* Groups that scatter more than this can have a median that the link never reached. */
static const double SCATTERED = 0.03;
/* So can groups that agree, if they are faster than the proven pace by more than this factor. */
static const double UNPROVEN = 1.15;

void sampler_add(struct sampler *sampler, double posted, double delivered)
{
    if (sampler->count == MAX_SAMPLES)
        return;
    sampler->posted[sampler->count] = posted;
    sampler->delivered[sampler->count++] = delivered;
}

static int ascending(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* How many of `count` sorted values to leave out at each end for a 95% interval of the median. */
static int interval_margin(int count)
{
    double term = ldexp(1, -count), tail = term;
    int margin = 0;
    for (;; margin++) {
        term *= (double)(count - margin) / (margin + 1);
        tail += term;
        if (2 * tail > 0.05)
            return margin;
    }
}

/* When `done` batches were known to have arrived. */
static double time_at(const struct sampler *sampler, int done)
{
    return done ? sampler->delivered[done - 1] : sampler->posted[0];
}

/*
 * A delivery is never seen early, but often late, and several at once. Of the counts in
 * [first, end), the one furthest ahead of a steady pace was seen most promptly.
 */
static int promptest(const struct sampler *sampler, int first, int end, double pace)
{
    int best = first;
    for (int done = first + 1; done < end; done++)
        if (time_at(sampler, done) - time_at(sampler, best) < (done - best) * pace)
            best = done;
    return best;
}

static int group_count(const struct sampler *sampler)
{
    double wanted = fmin(fmax(floor((double)sampler->count / ROOMY_GROUP), MIN_GROUPS), MAX_GROUPS);
    /* Each cut is chosen among enough deliveries to include the last of a bunch. */
    double room = floor((sampler->count + 1) / fmax(sampler->depth, 1)) - 1;
    return (int)fmin(sampler->count, fmin(wanted, fmax(room, MIN_SAMPLES)));
}

/* Cuts the batches into groups at promptly seen deliveries. A stall spoils one group alone. */
static struct estimate median_at_pace(const struct sampler *sampler, double pace)
{
    int count = sampler->count;
    int groups = group_count(sampler);
    double means[MAX_GROUPS] = {0};
    for (int i = 0, start = 0; i <= groups; i++) {
        int end = promptest(sampler, i * (count + 1) / (groups + 1),
                            (i + 1) * (count + 1) / (groups + 1), pace);
        if (i)
            means[i - 1] = (time_at(sampler, end) - time_at(sampler, start)) / (end - start);
        start = end;
    }
    qsort(means, groups, sizeof *means, ascending);

    int margin = interval_margin(groups);
    double median = (means[(groups - 1) / 2] + means[groups / 2]) / 2;
    double relative = (means[groups - 1 - margin] - means[margin]) / 2 / median;
    return (struct estimate){median, groups < MIN_SAMPLES ? 1 : fmin(relative, 1)};
}

double sampler_mean(const struct sampler *sampler)
{
    return (time_at(sampler, sampler->count) - time_at(sampler, 0)) / sampler->count;
}

static struct estimate median_of_groups(const struct sampler *sampler)
{
    double mean = sampler_mean(sampler);
    /* Twice, because a stall drags the mean away from the steady pace. */
    return median_at_pace(sampler, median_at_pace(sampler, mean).seconds);
}

/*
 * The best pace that the flow certainly kept for half its length: timed from before the first of
 * those batches was posted, which no late observer can flatter.
 */
static double proven_seconds(const struct sampler *sampler)
{
    int half = (sampler->count + 1) / 2;
    double best = INFINITY;
    double origin = sampler->lead_in ? sampler->lead_in_posted : sampler->posted[0];
    for (int last = half - 1; last < sampler->count; last++) {
        double end = sampler->delivered[last];
        best = fmin(best, (end - sampler->posted[last - half + 1]) / half);
        best = fmin(best, (end - origin) / (sampler->lead_in + last + 1));
    }
    return best;
}

struct estimate sampler_estimate(const struct sampler *sampler)
{
    struct estimate estimate = median_of_groups(sampler);
    double proven = proven_seconds(sampler);
    if (proven > estimate.seconds * (estimate.relative > SCATTERED ? 1 : UNPROVEN))
        return (struct estimate){proven, fmax(estimate.relative, 1 - estimate.seconds / proven)};
    return estimate;
}

struct estimate sampler_throughput(const struct sampler *sampler)
{
    int count = sampler->count, reach = (int)fmax(1, fmin(sampler->depth, floor(count / 4.0)));
    double pace = sampler_mean(sampler), proven = proven_seconds(sampler);
    int first = promptest(sampler, 1, 1 + reach, pace);
    int last = promptest(sampler, count + 1 - reach, count + 1, pace);
    double seconds = (time_at(sampler, last) - time_at(sampler, first)) / fmax(last - first, 1);
    double relative = median_of_groups(sampler).relative;
    if (proven > seconds * UNPROVEN)
        return (struct estimate){proven, fmax(relative, 1 - seconds / proven)};
    return (struct estimate){seconds, relative};
}

struct tail sampler_tail(const struct sampler *sampler)
{
    int count = sampler->count;
    double times[MAX_SAMPLES];
    for (int i = 0; i < count; i++)
        times[i] = sampler->delivered[i] - sampler->posted[i];
    qsort(times, count, sizeof *times, ascending);
    /* The median's rank has a standard deviation of half the root of the count. */
    int margin = (int)fmax(0, floor(count / 2.0 - 0.98 * sqrt(count)));
    double median = (times[(count - 1) / 2] + times[count / 2]) / 2;
    double relative = (times[count - 1 - margin] - times[margin]) / 2 / median;
    return (struct tail){{median, count < MIN_SAMPLES ? 1 : fmin(relative, 1)},
                         times[(99 * count + 99) / 100 - 1],
                         times[count - 1]};
}

bool sampler_is_done(const struct sampler *sampler, double elapsed, double budget)
{
    if (sampler->count < MIN_SAMPLES)
        return false;
    if (sampler->count == MAX_SAMPLES ||
        (elapsed >= budget && sampler->count + 1 >= (MIN_SAMPLES + 1) * sampler->depth))
        return true;
    /* This runs between batches, so its cost must not grow with them. */
    if (sampler->count % (1 + sampler->count / 128))
        return false;
    double patient_count = MIN_GROUPS * fmax(sampler->depth, LEAST_DEPTH);
    double effort = fmax(1, fmin(elapsed / PATIENCE, sampler->count / patient_count));
    return sampler_estimate(sampler).relative <= TARGET * pow(effort, 3);
}
