/* Turns the batches of one flow into a figure, and says when there are enough. */
#ifndef MESHBW_SAMPLER_H
#define MESHBW_SAMPLER_H

enum { MAX_SAMPLES = 4096 };

/* Batches of equal size, in order, on one clock, in seconds. They may overlap. */
struct sampler {
    int depth; /* how many deliveries may be seen at once */
    int count;
    /* Untimed batches that ran straight into the first, and when the first of those was posted. */
    int lead_in;
    double lead_in_posted;
    double posted[MAX_SAMPLES], delivered[MAX_SAMPLES];
};

struct estimate {
    double seconds;  /* for one batch */
    double relative; /* half-width of the 95% interval, as a share of the figure */
};

/* Ignores batches past MAX_SAMPLES. */
void sampler_add(struct sampler *sampler, double posted, double delivered);
/* Whether to stop, after `elapsed` seconds of a budget of `budget`. */
bool sampler_is_done(const struct sampler *sampler, double elapsed, double budget);
/* These need at least one batch. The mean is in seconds, for one batch, stalls included. */
double sampler_mean(const struct sampler *sampler);
struct estimate sampler_estimate(const struct sampler *sampler);
/* The mean from the first deliveries to the last, which leaves out the wait behind a queue. */
struct estimate sampler_throughput(const struct sampler *sampler);

/* Of the time from posting a batch to its delivery, in seconds. */
struct tail {
    struct estimate median;
    double p99, maximum;
};
struct tail sampler_tail(const struct sampler *sampler);

#endif
