#include "bench/resume.h"

#include <stdlib.h>
#include <string.h>

#include "bench/settings.h"
#include "report/alloc.h"
#include "report/json_fields.h"

#define START_ANEW "start a new run with -o"

bool resume_open(struct session *session, char why[WHY_BYTES])
{
    struct options *options = &session->options;
    session->store = store_resume(options->resume, &session->run, why);
    if (!session->store)
        return false;
    const struct run *run = session->run;
    if (!run->complete && strcmp(text_at(run->about, "meshbw_version"), MESHBW_VERSION) != 0)
        return explain(why,
                       "--resume: meshbw %s made the run, and this is " MESHBW_VERSION
                       "; use that version, or " START_ANEW,
                       text_at(run->about, "meshbw_version"));

    return settings_adopt_run(options, run, why);
}

bool resume_check_cluster(const struct run *stored, const struct run *now, char why[WHY_BYTES])
{
    static const char *const facts[] = {"uuid", "driver", "firmware"};
    if (stored->endpoint_count != now->endpoint_count)
        return explain(why,
                       "--resume: the run has %u endpoints, and this job has %u; launch it on the "
                       "same hosts and devices, or " START_ANEW,
                       stored->endpoint_count, now->endpoint_count);
    for (uint32_t id = 0; id < now->endpoint_count; id++) {
        const struct run_endpoint *was = &stored->endpoints[id], *is = &now->endpoints[id];
        json_t *host = run_text(is->host);
        bool moved =
            strcmp(was->host, json_string_value(host)) != 0 || strcmp(was->device, is->device) != 0;
        json_decref(host);
        if (moved)
            return explain(
                why,
                "--resume: endpoint %u was %s %s, and is now %s %s; launch it on the same "
                "hosts in the same order, or " START_ANEW,
                id, was->host, was->device, is->host, is->device);
        for (size_t i = 0; i < sizeof facts / sizeof *facts; i++) {
            const char *before = text_at(was->about, facts[i]),
                       *after = text_at(is->about, facts[i]);
            /* A device that has fallen off the bus no longer says which it is. */
            bool is_known = *before && *after && strncmp(after, "unknown", strlen("unknown")) != 0;
            if (is_known && strcmp(before, after) != 0)
                return explain(why, "--resume: the %s of %s %s was %s, and is now %s; " START_ANEW,
                               facts[i], was->host, was->device, before, after);
        }
    }
    return true;
}

static bool check_tests(const struct session *session, char why[WHY_BYTES])
{
    const struct run *run = session->run;
    const struct test_list *tests = &session->plan.tests;
    bool same = (uint32_t)tests->count == run->test_count;
    for (int i = 0; same && i < tests->count; i++) {
        char *name = catalog_name(&tests->items[i]);
        same = strcmp(name, run->tests[i]->name) == 0 &&
               run->tests[i]->within_endpoint == (tests->items[i].kind->span != SPAN_PEERS);
        free(name);
    }
    return same || explain(why,
                           "--resume: these are not the run's tests, which start with %s; leave -t "
                           "out, or " START_ANEW,
                           run->test_count ? run->tests[0]->name : "none");
}

static bool is_same_class(const json_t *a, const json_t *b)
{
    return json_equal(json_object_get(a, "transport"), json_object_get(b, "transport")) &&
           json_equal(json_object_get(a, "class"), json_object_get(b, "class"));
}

/* The pairs of a device that is dead have no path, and nothing to differ in. */
static bool check_paths(const struct run *run, const struct run_paths *before, char why[WHY_BYTES])
{
    for (size_t i = 0; before->class_of && run->paths.class_of && i < pair_set_size(&run->pairs);
         i++) {
        const json_t *was = json_array_get(before->classes, (size_t)before->class_of[i]);
        const json_t *is = json_array_get(run->paths.classes, (size_t)run->paths.class_of[i]);
        if (!*text_at(was, "transport") || !*text_at(is, "transport") || is_same_class(was, is))
            continue;
        struct pair pair = pair_set_at(&run->pairs, i);
        return explain(
            why,
            "--resume: the path from %s %s to %s %s was %s %s, and is now %s %s; restore "
            "it, or " START_ANEW,
            run->endpoints[pair.src].host, run->endpoints[pair.src].device,
            run->endpoints[pair.dst].host, run->endpoints[pair.dst].device,
            text_at(was, "transport"), text_at(was, "class"), text_at(is, "transport"),
            text_at(is, "class"));
    }
    return true;
}

static void restore_limits(struct session *session)
{
    const struct run *run = session->run;
    for (uint32_t t = 0; t < run->test_count; t++) {
        const json_t *entries = json_object_get(run->tests[t]->parameters, "classes");
        for (size_t i = 0; i < json_array_size(entries); i++)
            for (int class = 0; class < session->plan.paths.class_count; ++class) {
                const json_t *entry = json_array_get(entries, i);
                json_int_t limit = json_integer_value(json_object_get(entry, "pairs_at_once"));
                if (limit > 0 && limit < run->endpoint_count &&
                    is_same_class(entry, json_array_get(run->paths.classes, class)))
                    session->classes[class].limits[run->tests[t]->unit == UNIT_MICROSECONDS] =
                        (uint32_t)limit;
            }
    }
}

static void rewrite_notes(struct run *run)
{
    for (size_t i = json_array_size(run->notes); i-- > 0;) {
        const char *note = json_string_value(json_array_get(run->notes, i));
        if (note && strncmp(note, ENDED_EARLY, strlen(ENDED_EARLY)) == 0)
            json_array_remove(run->notes, i);
    }
    run_note(run, "the run was resumed, so its cells were not all measured in one job");
}

bool resume_plan(struct session *session, char why[WHY_BYTES])
{
    struct run *run = session->run;
    struct run_paths before = {.classes = json_deep_copy(run->paths.classes),
                               .class_of = run->paths.class_of};
    run->paths.class_of = nullptr;
    struct error error;
    bool fits = (plan_build(&session->plan, &session->fleet, run, &error) ||
                 explain(why, "%s", error.text)) &&
                check_tests(session, why) && check_paths(run, &before, why);
    json_decref(before.classes);
    free(before.class_of);
    if (fits) {
        restore_limits(session);
        rewrite_notes(run);
    }
    return fits;
}
