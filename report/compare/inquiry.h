/* One comparison while it is made, and its steps. */
#ifndef MESHBW_COMPARE_INQUIRY_H
#define MESHBW_COMPARE_INQUIRY_H

#include "report/compare/comparison.h"
#include "report/verdict/cohorts.h"

#define BASIS_BEFORE "its figure before"

struct baseline {
    const struct run *run;
    uint32_t *before_of; /* by endpoint of the later run */
};

/*
 * Findings have the verdict's kinds while they are gathered, so that they join and absorb each
 * other as in `check`. KIND_FAST stands for every improvement.
 */
struct inquiry {
    struct comparison *comparison;
    struct judge judge; /* of the later run */
    double tolerance;
    size_t baseline_count;
    struct baseline *baselines;
    size_t failures_in_doubt; /* cells whose pair the earlier run never tried */
    json_t *devices;          /* for the verdict's JSON */
};

/* Refuses runs whose figures say nothing about each other. `before_of` is from match_endpoints().
 */
bool fit_check(const struct run *before, const struct run *after, const uint32_t *before_of,
               char why[WHY_BYTES]);
/* Records the tests and cells that the runs do not share. */
void fit_note_gaps(struct inquiry *inquiry);
/* "-b 1048576B against none; ...", or NULL if they agree. `only` is a key, or NULL for all. */
char *fit_differing_settings(const struct run *before, const struct run *after, const char *only);

/* In this order. Each adds findings. */
void compare_devices(struct inquiry *inquiry);
void compare_outcomes(struct inquiry *inquiry);
void compare_waivers(struct inquiry *inquiry);
void compare_routes(struct inquiry *inquiry);
void compare_speeds(struct inquiry *inquiry, struct compared_test *test);
void compare_congestion(struct inquiry *inquiry);
void compare_totals(struct inquiry *inquiry, const struct compared_test *test);
/* After findings_absorb(), since it leaves out what a finding already cites. */
void compare_health(struct inquiry *inquiry);

/* Its flows compete, so only their totals mean anything. Devices that load their host hardly do. */
static inline bool is_judged_by_totals(const struct run_test *test)
{
    return test_is_loaded(test) && !test->within_endpoint;
}

/* Of a loaded test too, which the verdict leaves out. Free them, and their `of_cell`. */
struct cohorts *inquiry_cohorts(struct inquiry *inquiry, const struct run_test *test);
/* The least loss that counts in this test: `usual`, unless the user gave a tolerance. */
double inquiry_least(const struct inquiry *inquiry, const struct run_test *test, double usual);
/* Why a loss in this cohort proves no fault, or NULL. */
const char *inquiry_distrust(const struct inquiry *inquiry, const struct cohort *cohort);
/* As findings_add(). A doubt makes a fault a note. */
void inquiry_add(struct inquiry *inquiry, struct finding finding, const char *doubt);
/* A note on a cause's data, of which it takes the members and the predicate. */
struct finding inquiry_tell(const struct inquiry *inquiry, enum finding_kind kind,
                            struct cause *cause, char *predicate);
/* Records the typical figures of some cells, and returns the entry. Takes `path`. */
json_t *inquiry_add_figures(struct inquiry *inquiry, const struct run_test *test, char *path,
                            size_t cells, double before, double after, const char *doubt);

/* "ucx tcp", or "nvlink" for "nvlink nvlink". The caller frees it. */
char *way_name(const struct cell_label *label);
/* For `comparison->ways`. `names` is an object that both runs share. */
uint32_t *number_ways(const struct run *run, json_t *names);
/* Whether two measured cells went different ways. */
bool paths_differ(const struct comparison *comparison, const struct cell *before,
                  const struct cell *after);
/* Texts on the facts that changed at these endpoints, or at all of them if `ids` is NULL. */
json_t *differences_at(const struct comparison *comparison, const uint32_t *ids, uint32_t count);
/* {"name", "started", "endpoints"}, which the caller owns. */
json_t *run_heading(const struct run *run);
const char *comparison_result_name(enum verdict_result result);
/* The verdict's JSON. It sets the comparison's result. */
json_t *inquiry_conclude(struct inquiry *inquiry);

#endif
