/* Sorts a test's cells into cohorts that should perform alike, and finds what is healthy in each.
 */
#ifndef MESHBW_VERDICT_COHORTS_H
#define MESHBW_VERDICT_COHORTS_H

#include "report/verdict/judge.h"

enum trust {
    TRUST_STEADY,   /* healthy cells agree */
    TRUST_LEVELLED, /* they fall into levels, by a layout that the run does not know */
    TRUST_NONE,     /* they measure the hosts' CPUs, caches and placement */
};

/* A score is ln(value), negated for latency: higher is better, and a difference is a share. */
struct cohort {
    uint64_t key;
    const struct cell_label *label; /* of one of its cells */
    struct pair example;
    bool same_host;
    bool by_software;       /* a busy core can slow one of its cells */
    bool rests_on_one_pair; /* no other reaches the level */
    bool is_mixed;          /* of cells that have no like, since each ran under another load */
    int distance;
    enum trust trust;
    size_t count;
    double level;   /* the score of healthy cells */
    double scatter; /* their standard deviation */
    double least;   /* a smaller shortfall is never a fault */
};

/* Whether its cells can be held to its level. */
static inline bool cohort_is_comparable(const struct cohort *cohort)
{
    return cohort->trust != TRUST_NONE && !cohort->is_mixed;
}

enum { NO_COHORT = MAX_LAYERS - 1 };

struct cohorts {
    const struct run_test *test;
    struct cohort items[NO_COHORT];
    unsigned count;
    uint8_t *of_cell; /* NO_COHORT for a cell with no figure, or beyond the cohorts that fit */
};

/* Whether the hosts' cores move the data, as they do TCP's. */
bool label_is_software(const struct cell_label *label);
bool label_is_loopback(const struct cell_label *label);

/* A loaded test has none: its flows are not alike. */
void cohorts_build(struct cohorts *cohorts, struct judge *judge, const struct run_test *test);
/* For each test. */
struct cohorts *cohorts_of_run(struct judge *judge);
void cohorts_free(struct cohorts *all, const struct run *run);

static inline double score_of(const struct run_test *test, const struct cell *cell)
{
    float score = logf(cell->value > 1e-9F ? cell->value : 1e-9F);
    return test->unit == UNIT_GBPS ? score : -score;
}

static inline double figure_of(const struct run_test *test, double score)
{
    return exp(test->unit == UNIT_GBPS ? score : -score);
}

/* A cell's uncertainty as a share of its value. */
static inline double doubt_of(const struct cell *cell)
{
    return cell->value > 0 && cell->uncertainty > 0 ? cell->uncertainty / cell->value : 0;
}

/* An even sample of a cohort's cells. */
enum { COHORT_SAMPLE = 1024 };
struct sample {
    size_t count;
    float scores[COHORT_SAMPLE], doubts[COHORT_SAMPLE];
};

/* The scores' standard deviation within a level; 0 if they are too few. */
double sample_scatter(const struct sample *sample);
/* Sets the cohort's level and scatter. It reorders the sample. */
void cohort_find_level(struct cohorts *cohorts, unsigned number, const struct judge *judge,
                       struct sample *sample);

#endif
