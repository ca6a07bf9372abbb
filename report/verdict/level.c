/*
 * What healthy cells of a cohort score. That is the highest level which several endpoints reach,
 * and not the median: most of a cluster can be slow.
 */
#include <stdlib.h>
#include <string.h>

#include "report/verdict/cohorts.h"

enum { FEWEST_FOR_SCATTER = 6, MOST_CLIMBS = 4 };
static const double WIDEST_LEVEL = 0.3;
/* A higher level that few cells reach must be reached by this share. Unless they are those of a set
 * of endpoints with each other, it must also be this much higher. */
static const double CLEAR_RISE = 0.2, LEAST_SHARE = 0.005;
/* For normal noise: from a quartile of the differences, and from the median deviation. */
static const double SIGMA_PER_QUARTILE = 2.22, SIGMA_PER_DEVIATION = 1.48;

/* Most differences lie between levels when there are several, but the least quarter do not. */
double sample_scatter(const struct sample *sample)
{
    float differences[COHORT_SAMPLE];
    size_t count = 0, n = sample->count;
    if (n < FEWEST_FOR_SCATTER)
        return 0;
    for (size_t step = 1; step < n && count < COHORT_SAMPLE; step++)
        for (size_t i = 0; i < n && count < COHORT_SAMPLE; i++) {
            size_t other =
                n * n > COHORT_SAMPLE ? (i + 1 + scramble(count) % (n - 1)) % n : (i + step) % n;
            differences[count++] = fabsf(sample->scores[i] - sample->scores[other]);
        }
    return SIGMA_PER_QUARTILE * quantile_of(differences, count, 0.25);
}

/* How many of the sorted scores are below this one. */
static size_t rank_of(const struct sample *sample, double score)
{
    size_t rank = 0;
    while (rank < sample->count && sample->scores[rank] < score)
        rank++;
    return rank;
}

/* Moves to the middle of the level that a score lies in, and measures its scatter. */
static void settle(struct cohort *cohort, const struct sample *sample, double score, double width)
{
    size_t first = 0, count = 0;
    for (int step = 0; step < 3; step++) {
        first = rank_of(sample, score - width);
        count = rank_of(sample, score + width) - first;
        score = sample->scores[first + count / 2];
    }
    float deviations[COHORT_SAMPLE];
    for (size_t i = 0; i < count; i++)
        deviations[i] = (float)fabs(sample->scores[first + i] - score);
    cohort->level = score;
    cohort->scatter = sample->count < FEWEST_FOR_SCATTER
                          ? 0
                          : SIGMA_PER_DEVIATION * quantile_of(deviations, count, 0.5);
}

/* One endpoint's cells in a cohort. Index 0 is what it sends, and 1 what it receives. */
struct reach {
    uint32_t all[2], fast[2];
    bool mutual; /* it has a pair that is fast both ways */
};

static bool is_fast(const struct cohorts *cohorts, unsigned cohort, size_t number, double bar)
{
    if (number == NO_PAIR || cohorts->of_cell[number] != cohort)
        return false;
    const struct cell *cell = &cohorts->test->cells[number];
    return score_of(cohorts->test, cell) - doubt_of(cell) > bar;
}

static struct reach *count_reach(const struct cohorts *cohorts, unsigned cohort,
                                 const struct pair_set *pairs, double bar)
{
    struct reach *reach = allocate(pairs->endpoint_count, sizeof *reach);
    for (struct pair_walk at = {.set = pairs}; pair_walk_next(&at);) {
        if (cohorts->of_cell[at.number] != cohort)
            continue;
        bool fast = is_fast(cohorts, cohort, at.number, bar);
        struct reach *src = &reach[at.pair.src], *dst = &reach[at.pair.dst];
        src->all[0]++;
        dst->all[1]++;
        src->fast[0] += fast;
        dst->fast[1] += fast;
        if (fast && !src->mutual)
            src->mutual =
                is_fast(cohorts, cohort, pair_set_find(pairs, pair_reversed(at.pair)), bar);
    }
    return reach;
}

/* What speaks for the cells above a bar being the healthy ones. */
enum support {
    NO_SUPPORT, /* they are one fast endpoint's, or chance */
    ONE_PAIR,   /* which may as well be a fast link */
    WIDESPREAD,
    CLIQUE, /* three or more endpoints reach it with each other */
};

static enum support support_above(const struct cohorts *cohorts, unsigned cohort,
                                  const struct pair_set *pairs, double bar)
{
    struct reach *reach = count_reach(cohorts, cohort, pairs, bar);
    size_t fast = 0, most_fast = 0, most_slow = 0, active = 0, rows[2] = {0}, mutual = 0;
    for (const struct reach *one = reach; one < reach + pairs->endpoint_count; one++) {
        size_t own_fast = one->fast[0] + one->fast[1], own = one->all[0] + one->all[1];
        fast += one->fast[0];
        most_fast = own_fast > most_fast ? own_fast : most_fast;
        most_slow = own - own_fast > most_slow ? own - own_fast : most_slow;
        active += own > 0;
        mutual += one->mutual;
        for (int way = 0; way < 2; way++)
            rows[way] += 2 * one->fast[way] > one->all[way];
    }
    free(reach);
    size_t slow = cohorts->items[cohort].count - fast, needed = active > 16 ? active / 8 : 2;
    bool within = cohorts->test->within_endpoint;
    if (fast && (within ? slow == 1 : most_slow == slow))
        return WIDESPREAD; /* one slow endpoint explains all the rest */
    if (fast > 2 && !within && 10 * most_fast >= 9 * fast)
        return NO_SUPPORT;
    if (!(fast >= slow || mutual >= needed || (rows[0] >= needed && rows[1] != 1) ||
          (rows[1] >= needed && rows[0] != 1)))
        return NO_SUPPORT;
    if (!within && fast == 2 && active > 4)
        return ONE_PAIR;
    double share = (double)mutual * (double)(mutual - 1) / (double)(active * (active - 1));
    return mutual > 2 && (double)fast >= 0.8 * share * (double)(fast + slow) ? CLIQUE : WIDESPREAD;
}

void cohort_find_level(struct cohorts *cohorts, unsigned number, const struct judge *judge,
                       struct sample *sample)
{
    struct cohort *cohort = &cohorts->items[number];
    size_t count = sample->count;
    /* An uncertainty is two standard deviations. */
    double stated = quantile_of(sample->doubts, count, 0.5) / 2;
    double width =
        fmax(fmin(3 * fmax(sample_scatter(sample), stated), WIDEST_LEVEL), cohort->least);
    qsort(sample->scores, count, sizeof *sample->scores, compare_figures);
    settle(cohort, sample, sample->scores[(count - 1) / 2], width);

    const struct pair_set *pairs = judge_pairs(judge, cohorts->test->within_endpoint);
    for (int climb = 0; climb < MOST_CLIMBS && cohort->trust != TRUST_NONE; climb++) {
        size_t above = count - rank_of(sample, cohort->level + width);
        if ((double)above < LEAST_SHARE * (double)count)
            break;
        struct cohort higher = *cohort;
        settle(&higher, sample, sample->scores[count - 1 - above / 2], width);
        double rise = higher.level - cohort->level;
        bool are_few = 4 * above < count;
        if (rise <= fmax(width, (are_few ? 6 : 4) * cohort->scatter))
            break;
        enum support support = support_above(cohorts, number, pairs, cohort->level + rise / 2);
        if (support == NO_SUPPORT || (are_few && rise <= CLEAR_RISE && support != CLIQUE))
            break;
        higher.rests_on_one_pair = support == ONE_PAIR;
        higher.scatter = fmax(higher.scatter, above < FEWEST_FOR_SCATTER ? cohort->scatter : 0);
        *cohort = higher;
    }
    cohort->scatter = fmax(cohort->scatter, stated);
}
