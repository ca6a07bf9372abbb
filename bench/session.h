/* What lasts from test to test on rank 0. */
#ifndef MESHBW_SESSION_H
#define MESHBW_SESSION_H

#include "bench/deadline.h"
#include "bench/plan.h"
#include "bench/progress.h"
#include "report/groups.h"
#include "report/store.h"

enum side_kind { SIDE_SENDING, SIDE_RECEIVING, SIDE_COUNT };

/* How one endpoint's sending, or its receiving, has fared on one class of path. */
struct port_side {
    uint8_t strikes;   /* flows in a row that did not get through */
    bool dead;         /* in this test */
    bool was_dead;     /* in any test, and has not worked since */
    struct cell cause; /* of the last strike; when dead, the cell of every pair that is not tried */
    uint32_t last_peer; /* of the last flow that got through, plus one */
};

struct class_history {
    struct pace pace;
    bool has_worked, has_kept_silent; /* some flow; the latter for the whole of a deadline */
    /* By latency or not: how many pairs can run together; 0 until contention is seen. */
    uint32_t limits[2];
    struct port_side (*sides)[SIDE_COUNT]; /* by endpoint; NULL until needed */
};

/* A command with another tool's interface shapes its run here. Each step may refuse the run. */
struct front_end {
    void *context;
    /* The ranks are surveyed, and no device is open: it may call fleet_place() again. */
    bool (*choose_devices)(void *context, struct fleet *fleet, struct error *error);
    /* The devices are open, and there is no plan: it may list pairs, and set the options' tests. */
    bool (*choose_tests)(void *context, struct error *error);
};

struct session {
    struct options options;
    const struct front_end *front_end; /* or NULL */
    struct fleet fleet;
    struct plan plan;
    struct run *run;
    struct run *like; /* what --like names, or NULL */
    struct groups *groups;
    struct store *store; /* NULL where the run is not kept */
    struct progress progress;
    uint64_t key;     /* random, for this job */
    uint64_t attempt; /* rounds so far */
    struct class_history classes[MAX_CLASSES];
};

/* These two return false when the run cannot go on. */
bool session_append(struct session *session, const struct run_test *test, const struct pair *pairs,
                    size_t count);
/* Stores all that cells.csv does not hold. */
bool session_checkpoint(struct session *session);
/* A class that need not join anyone, as between rails, and has not so far. */
static inline bool session_is_unjoined(const struct session *session, int class)
{
    return session->plan.paths.classes[class].optional && !session->classes[class].has_worked;
}

/* Empty for the class of pairs that nothing joins. */
const char *session_transport_name(const struct session *session, int class);
/* {"class", "transport"}, which the caller owns. */
json_t *session_class_json(const struct session *session, int class);
void session_free(struct session *session);

#endif
