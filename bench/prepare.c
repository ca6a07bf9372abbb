#include "bench/prepare.h"

#include <sys/random.h>

#include "bench/doctor/doctor.h"
#include "bench/doctor/probes.h"
#include "bench/inspect.h"
#include "bench/inventory.h"
#include "bench/like.h"
#include "bench/measure.h"
#include "bench/patterns/declare.h"
#include "bench/port_facts.h"
#include "bench/resume.h"

struct preparation {
    struct session *session;
    const struct criteria *criteria;
    struct run *present; /* this job's endpoints; the session's own run, unless that is resumed */
    struct error error;
    char *why;
};

/* Passes on the result of a step that reports in `error`. */
static bool step(struct preparation *preparation, bool done)
{
    return done || explain(preparation->why, "%s", preparation->error.text);
}

/* Loads no device. */
static bool find_endpoints(struct preparation *preparation, struct control *control)
{
    struct session *session = preparation->session;
    struct error *error = &preparation->error;
    if (!fleet_start(&session->fleet, &session->options, control, error)) {
        doctor_explain_start(&session->fleet, error);
        return step(preparation, false);
    }
    const struct front_end *front = session->front_end;
    if (front && !front->choose_devices(front->context, &session->fleet, error))
        return step(preparation, false);
    preparation->present = inventory_new_run(&session->fleet);
    if (!session->run)
        session->run = preparation->present;
    return step(preparation, inspect_devices(&session->fleet, preparation->present, error)) &&
           (!session->options.resume ||
            resume_check_cluster(session->run, preparation->present, preparation->why)) &&
           criteria_apply_to_endpoints(preparation->criteria, session->run, preparation->why);
}

static bool make_plan(struct preparation *preparation)
{
    struct session *session = preparation->session;
    struct error *error = &preparation->error;
    if (!step(preparation, fleet_open(&session->fleet, error)))
        return false;
    inventory_add_bindings(&session->fleet, preparation->present);
    session->groups = groups_of(session->run);
    if (session->options.resume)
        return resume_plan(session, preparation->why);
    const struct front_end *front = session->front_end;
    if (front && !front->choose_tests(front->context, error))
        return step(preparation, false);
    if (!step(preparation, like_list_pairs(session, error) &&
                               plan_build(&session->plan, &session->fleet, session->run, error)))
        return false;
    measure_declare(session);
    return true;
}

static bool equip_workers(struct preparation *preparation)
{
    struct session *session = preparation->session;
    if (!step(preparation,
              fleet_attach(&session->fleet, &session->plan.buffers, &preparation->error)))
        return false;
    probe_routes(&session->fleet, preparation->present);
    inspect_transports(&session->fleet, preparation->present);
    port_facts_note_settings(preparation->present, session->run);
    return getrandom(&session->key, sizeof session->key, 0) == sizeof session->key ||
           explain(preparation->why, "the kernel gives no random numbers");
}

static bool prepare_with(struct preparation *preparation, struct control *control)
{
    struct session *session = preparation->session;
    const struct options *options = &session->options;
    char *why = preparation->why;
    if (!like_open(session, why))
        return false;
    if (options->resume ? !resume_open(session, why)
                        : options->output && !store_usable(options->output, why))
        return false;
    bool is_complete = session->run && session->run->complete;
    return (is_complete ? criteria_apply_to_endpoints(preparation->criteria, session->run, why)
                        : find_endpoints(preparation, control) && make_plan(preparation) &&
                              declare_flows(session, why) &&
                              (options->dry_run || equip_workers(preparation))) &&
           criteria_apply_to_tests(preparation->criteria, session->run, why);
}

bool prepare_session(struct session *session, struct control *control, char why[WHY_BYTES])
{
    struct criteria *criteria = criteria_read(&session->options.criteria, why);
    if (!criteria)
        return false;
    struct preparation preparation = {.session = session, .criteria = criteria, .why = why};
    bool ready = prepare_with(&preparation, control);
    if (ready && preparation.present)
        doctor_warn(&session->fleet, preparation.present, session->run);
    if (preparation.present != session->run)
        run_free(preparation.present);
    criteria_free(criteria);
    return ready;
}
