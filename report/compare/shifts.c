#include "report/compare/shifts.h"

#include "report/verdict/cohorts.h"

enum { SAMPLE = 63, FEWEST_CELLS = 3 };
static const double RARE = 0.001, LAGGING_SHARE = 0.1;
/* Typical cells lie within so many standard deviations of the median, or within this loss. */
static const double TYPICAL_SIGMAS = 2.5, TYPICAL_LOSS = 0.002;

struct tally {
    float median;
    uint32_t typical, lagging; /* the latter moved less than half as far as the median */
    double loss, variance;     /* sums over the typical cells */
};

double sigmas_for(size_t tries)
{
    return sqrt(2 * log((double)tries / RARE));
}

static double scatter_of(const float *losses, size_t count)
{
    struct sample sample = {0};
    for (size_t i = 0, seen = 0; i < count; i++) {
        size_t place = isnan(losses[i]) ? COHORT_SAMPLE : reservoir_place(seen++, COHORT_SAMPLE);
        if (place >= COHORT_SAMPLE)
            continue;
        sample.count += place == sample.count;
        sample.scores[place] = losses[i];
    }
    return sample_scatter(&sample);
}

/* Neighbours in a row differ by noise alone, even where half of the matrix has changed. */
static double scatter_of_neighbours(const float *losses, size_t count)
{
    /* The median difference of two normal draws is 0.95 of their standard deviation. */
    const double per_median = 1.05;
    float steps[COHORT_SAMPLE];
    size_t taken = count - 1 < COHORT_SAMPLE ? count - 1 : COHORT_SAMPLE;
    for (size_t i = 0; i < taken; i++) {
        size_t at = taken == count - 1 ? i : scramble(i) % (count - 1);
        steps[i] = fabsf(losses[at + 1] - losses[at]);
    }
    return per_median * quantile_of(steps, taken, 0.5);
}

static double scatter_of_rows(const struct delta *deltas, const float *losses, size_t count)
{
    float *medians = allocate(deltas[count - 1].src + 1U, sizeof *medians);
    size_t rows = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && deltas[end].src == deltas[first].src)
            end++;
        float sample[SAMPLE];
        size_t taken = end - first < SAMPLE ? end - first : SAMPLE;
        for (size_t i = 0; i < taken; i++)
            sample[i] = losses[first + i * (end - first) / taken];
        medians[rows++] = (float)quantile_of(sample, taken, 0.5);
    }
    double scatter = scatter_of(medians, rows);
    free(medians);
    return scatter;
}

double scatter_of_cells(const struct delta *deltas, const float *losses, size_t count)
{
    double scatter = scatter_of(losses, count);
    if (count < COHORT_SAMPLE / 4)
        return scatter;
    return fmin(scatter, hypot(scatter_of_neighbours(losses, count),
                               scatter_of_rows(deltas, losses, count)));
}

void band_widen(struct band *band, double loss)
{
    band->low = fminf(band->low, (float)loss);
    band->high = fmaxf(band->high, (float)loss);
}

struct shifts shifts_new(const struct parts *parts)
{
    size_t count = 1 + 2 * ((size_t)parts->host_count + parts->endpoint_count);
    return (struct shifts){parts, allocate(count, sizeof(struct shift)), count};
}

static void find_medians(struct shifts *shifts, const struct delta *deltas, const float *losses,
                         size_t count, struct tally *tallies)
{
    float (*samples)[SAMPLE] = allocate(shifts->count, sizeof *samples);
    for (size_t s = 0; s < shifts->count; s++)
        shifts->items[s].cells = 0;
    for (size_t i = 0; i < count; i++)
        for (int reach = 0; reach < REACH_COUNT && !isnan(losses[i]); reach++) {
            size_t s = shifts_index(shifts, &deltas[i], reach);
            size_t place = reservoir_place(shifts->items[s].cells++, SAMPLE);
            if (place < SAMPLE)
                samples[s][place] = losses[i];
        }
    for (size_t s = 0; s < shifts->count; s++) {
        uint32_t cells = shifts->items[s].cells;
        tallies[s].median = (float)quantile_of(samples[s], cells < SAMPLE ? cells : SAMPLE, 0.5);
    }
    free(samples);
}

/* How much endpoints differ from run to run, which more of their cells cannot average out. */
static double endpoint_scatter(const struct shifts *shifts, size_t way, double *cells_each)
{
    const struct parts *parts = shifts->parts;
    const struct shift *rows = shifts->items + 1 + 2 * (size_t)parts->host_count + way;
    float *losses = allocate(parts->endpoint_count, sizeof *losses);
    size_t active = 0;
    for (size_t id = 0; id < parts->endpoint_count; id++)
        if (rows[2 * id].cells)
            losses[active++] = rows[2 * id].loss;
    double scatter = scatter_of(losses, active);
    free(losses);
    *cells_each = active ? (double)shifts->items[0].cells / (double)active : 1;
    return scatter;
}

static bool is_even(const struct tally *tally, uint32_t cells)
{
    double sigma = sqrt(tally->variance / tally->typical);
    double expected = cells * erfc(fabsf(tally->median) / (2 * M_SQRT2 * sigma)) / 2;
    return tally->lagging <= expected + TYPICAL_SIGMAS * sqrt(expected) + LAGGING_SHARE * cells;
}

static void set_errors(struct shifts *shifts, const struct tally *tallies)
{
    double cells_each[2], scatter[2];
    for (size_t way = 0; way < 2; way++)
        scatter[way] = endpoint_scatter(shifts, way, &cells_each[way]);
    double sigmas = sigmas_for(shifts->parts->endpoint_count);
    for (size_t s = 0; s < shifts->count; s++) {
        struct shift *shift = &shifts->items[s];
        if (shift->cells < FEWEST_CELLS) {
            shift->error = INFINITY;
            continue;
        }
        shift->is_even = is_even(&tallies[s], shift->cells);
        double sigma = sqrt(tallies[s].variance) / tallies[s].typical;
        for (size_t way = 0; way < 2; way++)
            if (!s || (s - 1) % 2 == way)
                sigma = fmax(sigma, scatter[way] * sqrt(fmin(1, cells_each[way] / shift->cells)));
        shift->error = (float)(sigma * (s ? sigmas : sigmas_for(1)));
    }
}

void shifts_measure(struct shifts *shifts, const struct delta *deltas, const float *losses,
                    size_t count)
{
    struct tally *tallies = allocate(shifts->count, sizeof *tallies);
    find_medians(shifts, deltas, losses, count, tallies);
    for (size_t i = 0; i < count; i++)
        for (int reach = 0; reach < REACH_COUNT; reach++) {
            struct tally *tally = &tallies[shifts_index(shifts, &deltas[i], reach)];
            double sigma = deltas[i].sigma;
            tally->lagging += (2 * losses[i] - tally->median) * tally->median < 0;
            if (fabsf(losses[i] - tally->median) <= TYPICAL_SIGMAS * sigma + TYPICAL_LOSS) {
                tally->typical++;
                tally->loss += losses[i];
                tally->variance += sigma * sigma;
            }
        }
    for (size_t s = 0; s < shifts->count; s++)
        shifts->items[s].loss =
            tallies[s].typical ? (float)(tallies[s].loss / tallies[s].typical) : NAN;
    set_errors(shifts, tallies);
    free(tallies);
}
