/* One judgement of a run, and its steps. */
#ifndef MESHBW_VERDICT_JUDGE_H
#define MESHBW_VERDICT_JUDGE_H

#include <string.h>

#include "report/verdict/findings.h"
#include "report/verdict/pod.h"
#include "report/verdict/tools.h"

struct judge {
    const struct run *run;
    struct parts parts;
    struct pod *pod; /* NULL unless the endpoints are IPUs */
    struct findings findings;
    struct clue *clues; /* for judge_evidence() */
    /* By [within_endpoint][cell's number]: a soak event accounts for it. NULL when none has one. */
    bool *unstable[2];
    json_t *usual; /* by model, the figure that its like have for each fact; judge_inventory() sets
                      it */
    bool speeds_judged;
    bool floor_in_doubt; /* a cell misses one, but was not measured alone */
    /* Arrays for the verdict's JSON. */
    json_t *classes, *not_judged, *expectations;
};

struct judge judge_new(const struct run *run);
void judge_free(struct judge *judge);

/* Blank evidence, on the run's pairs or within endpoints. It lasts until the next call. */
struct evidence judge_evidence(struct judge *judge, bool within_endpoint);
const struct pair_set *judge_pairs(const struct judge *judge, bool within_endpoint);
/* A pair's entry in paths.classes, or NULL. */
const json_t *judge_class_of(const struct judge *judge, struct pair pair);
/* Why a slow figure in this cell proves nothing yet; NULL when it does. */
const char *judge_doubt(const struct judge *judge, const struct run_test *test, struct pair pair);
/* A layer for the pair's planned class of path, or for whether it leaves its host. */
unsigned judge_layer_of(const struct judge *judge, const struct pair_walk *at);
/* Records, once, what was left unjudged and why. Takes `what`. */
void judge_skip(struct judge *judge, char *what, const char *why);
/* A finding of this cause, whose members it takes, on the path of the typical cell in `test`. */
struct finding judge_finding(const struct judge *judge, enum finding_kind kind, struct cause *cause,
                             const struct run_test *test);
/* Likewise, of cells between endpoints that failed or were corrupt. It quotes one. */
struct finding judge_failure_finding(struct judge *judge, struct cause *cause, bool corrupt);
/* An entry for a finding's readings. `basis` is NULL when the expected figure is its like's. */
json_t *judge_reading(const struct run_test *test, double measured, double expected,
                      const char *basis);

/* Latency and duplex tests use both ways of a pair, and a loaded test's flows share links. */
bool test_is_indirect(const struct run_test *test);
/* Its failures and its speeds are for judge_multicast() alone. */
bool test_is_multicast(const struct run_test *test);

/* The endpoint is a NIC's port, and not a device or memory that uses one. */
static inline bool judge_is_port(const struct judge *judge, uint32_t endpoint)
{
    const struct run_endpoint *at = &judge->run->endpoints[endpoint];
    return at->device && *at->device && !strcmp(at->device, text_at(at->about, "nic"));
}

static inline bool judge_is_unstable(const struct judge *judge, bool within_endpoint, size_t number)
{
    return judge->unstable[within_endpoint] && judge->unstable[within_endpoint][number];
}

/* Whether a finding about a cable on its route already accounts for this harm to a cell. */
static inline bool judge_is_excused(const struct judge *judge, bool within_endpoint, size_t number,
                                    enum harm harm)
{
    return judge->pod && !within_endpoint && judge->pod->excused[number] >> harm & 1;
}

/* In this order. Each adds findings. */
void judge_logged_errors(struct judge *judge);
void judge_soak(struct judge *judge);
void judge_cables(struct judge *judge);
void judge_failures(struct judge *judge);
void judge_multicast(struct judge *judge);
void judge_fallbacks(struct judge *judge);
void judge_speeds(struct judge *judge);
void judge_bounds(struct judge *judge);
void judge_congestion(struct judge *judge);
void judge_under_load(struct judge *judge);
/* After findings_absorb(), since it leaves out what a finding already cites. */
void judge_inventory(struct judge *judge);
void judge_rails(struct judge *judge);

/* Part of judge_fallbacks(). */
void judge_domains(struct judge *judge);

/* What an endpoint's counters, clocks and links say against it. NULL if nothing; else free it. */
char *inventory_remarks(const struct judge *judge, uint32_t endpoint);
/* Whether the endpoint has fewer links or lanes than its like. */
bool inventory_lacks_capacity(const struct judge *judge, uint32_t endpoint);
/* The run's distinct devices, and its NVLink domains. */
size_t inventory_devices(const struct judge *judge);
size_t inventory_domains(const struct judge *judge);

/* Parts of the verdict's JSON, from the findings. */
json_t *judge_describe(const struct judge *judge);
json_t *judge_host_lists(const struct judge *judge);
json_t *judge_coverage(struct judge *judge);
/* Part of that, for a run that has a pod. */
json_t *judge_pod_coverage(struct judge *judge);

#endif
