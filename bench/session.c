#include "bench/session.h"

#include <stdlib.h>

static bool goes_on(struct session *session, bool stored, const char *why)
{
    if (!stored && !fleet_is_broken(&session->fleet))
        snprintf(session->fleet.fatal, sizeof session->fleet.fatal, "%s", why);
    return !fleet_is_broken(&session->fleet);
}

bool session_append(struct session *session, const struct run_test *test, const struct pair *pairs,
                    size_t count)
{
    char why[WHY_BYTES];
    return goes_on(session,
                   !count || !session->store ||
                       store_append(session->store, session->run, test, pairs, count, why),
                   why);
}

bool session_checkpoint(struct session *session)
{
    if (!session->store)
        return !fleet_is_broken(&session->fleet);
    char why[WHY_BYTES];
    return goes_on(session, store_checkpoint(session->store, session->run, why), why);
}

const char *session_transport_name(const struct session *session, int class)
{
    return fleet_transport_name(&session->fleet, session->plan.paths.classes[class].transport);
}

json_t *session_class_json(const struct session *session, int class)
{
    return json_pack("{ss ss}", "transport", session_transport_name(session, class), "class",
                     session->plan.paths.classes[class].name);
}

void session_free(struct session *session)
{
    for (int class = 0; class < MAX_CLASSES; ++class)
        free(session->classes[class].sides);
    plan_free(&session->plan);
    if (session->store)
        store_close(session->store);
    groups_free(session->groups);
    run_free(session->like);
    run_free(session->run);
    fleet_free(&session->fleet);
    free(session);
}
