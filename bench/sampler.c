#include "bench/sampler.h"

#include <math.h>
#include <stdlib.h>

enum {
    MIN_SAMPLES = 6, /* the fewest whose range is a 95% interval for the median */
    MIN_GROUPS = 9,  /* the fewest whose interval leaves out one hiccup at each end */
    MAX_GROUPS = 2 * MIN_GROUPS - 1,
};

static const double TARGET = 0.005;
/* After this many seconds the target widens in step with the time spent. */
static const double PATIENCE = 0.25;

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

/* When the link was free to start on a batch. */
static double start_of(const struct sampler *sampler, int batch)
{
    return batch ? fmax(sampler->delivered[batch - 1], sampler->posted[batch]) : sampler->posted[0];
}

/*
 * The median over a few groups of consecutive batches. Groups lengthen as batches are added, so
 * jitter in when deliveries are seen averages out, while a stall spoils only the group it is in.
 */
static struct estimate median_of_groups(const struct sampler *sampler)
{
    int size = sampler->count < MIN_GROUPS ? 1 : sampler->count / MIN_GROUPS;
    int groups = sampler->count / size;
    double means[MAX_GROUPS] = {0};
    /* What does not fill a group is left off the start, where the flow was still settling. */
    for (int i = 0, batch = sampler->count - groups * size; batch < sampler->count; i++, batch++)
        means[i / size] += (sampler->delivered[batch] - start_of(sampler, batch)) / size;
    qsort(means, groups, sizeof *means, ascending);

    int margin = interval_margin(groups);
    double median = (means[(groups - 1) / 2] + means[groups / 2]) / 2;
    double relative = (means[groups - 1 - margin] - means[margin]) / 2 / median;
    return (struct estimate){median, groups < MIN_SAMPLES ? fmax(relative, 1) : relative};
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
    /* Scattered groups can have a median that the link never reached. */
    if (estimate.relative > TARGET)
        estimate.seconds = fmax(estimate.seconds, proven_seconds(sampler));
    return estimate;
}

bool sampler_is_done(const struct sampler *sampler, double elapsed, double budget)
{
    if (sampler->count < MIN_SAMPLES)
        return false;
    return sampler->count == MAX_SAMPLES || elapsed >= budget ||
           median_of_groups(sampler).relative <= TARGET * fmax(1, elapsed / PATIENCE);
}
