/* What a verdict has found so far. One cause ends as one finding, however many tests show it. */
#ifndef MESHBW_VERDICT_FINDINGS_H
#define MESHBW_VERDICT_FINDINGS_H

#include "report/verdict/causes.h"

/* The gravest first. docs/verdict.md describes each. */
enum finding_kind {
    KIND_CORRUPT,
    KIND_MISCABLED,
    KIND_UNREACHABLE,
    KIND_FAILED,
    KIND_UNSTABLE,
    KIND_MISSING,
    KIND_FALLBACK,
    KIND_SLOW,
    KIND_DEGRADED,
    KIND_IMPOSSIBLE,
    KIND_CONGESTION,
    KIND_ERRORS,
    KIND_LEVELS,
    KIND_FAST,
};
enum { KIND_COUNT = KIND_FAST + 1 };

/* It owns its cause's members, its JSON and its texts that are not const. */
struct finding {
    enum finding_kind kind;
    bool fault; /* else a note */
    struct cause cause;
    const char *transport, *path; /* of its typical cell; NULL when no cell shows it */
    bool indirect;                /* from latency or duplex, which blur the direction */
    bool absolute;                /* against a floor or limit, not against its like */
    double depth;                 /* ln(healthy / measured), for a slow one */
    /* {"test"} for each test that shows it, with "measured", "expected", "unit" and "basis" if any.
     */
    json_t *readings;
    json_t *fields;    /* more keys for its JSON; may be NULL */
    char *message;     /* NULL to have it made from the cause and the readings */
    char *subject;     /* "On this cable, data"; NULL to have it made from the cause */
    char *detail;      /* said after that; may be NULL */
    const char *next;  /* what to try; NULL for the usual step of its kind and scope */
    const char *rival; /* what an ambiguous cause cannot be told from; NULL for the usual */
    const char
        *remark;   /* its typical cell's detail, where that names an MTU as the cause; or NULL */
    bool absorbed; /* another finding explains it */
};

struct findings {
    struct finding *items;
    size_t count;
    /* For each endpoint, and then for the fabric: the findings that have it as a member. */
    struct finding_numbers {
        size_t *numbers, count;
    } *of_member;
    uint32_t endpoint_count;
};

struct findings findings_new(uint32_t endpoint_count);
void findings_free(struct findings *findings);
/* Takes what the finding owns. It joins an earlier finding about the same part, if there is one. */
void findings_add(struct findings *findings, struct finding finding);
/* Marks those that a wider finding explains. */
void findings_absorb(struct findings *findings);
/* Whether a fault in some cells names this endpoint; with `blamed`, whether it surely lies there.
 */
bool findings_cite(const struct findings *findings, uint32_t endpoint, bool blamed);
/* Makes it a note, with the reason, unless that is NULL. */
void finding_doubt(struct finding *finding, const char *doubt);
/* A cause that no cell shows, with a copy of the members. */
struct cause finding_cause(enum scope scope, const uint32_t *members, uint32_t count);

static inline bool scope_is_own(enum scope scope)
{
    return scope == SCOPE_ENDPOINT || scope == SCOPE_HOST;
}

#endif
