#include "bench/like.h"

#include <string.h>

#include "bench/first_pairs.h"
#include "bench/settings.h"
#include "report/alloc.h"
#include "report/compare/matching.h"
#include "report/json_fields.h"
#include "report/load.h"

bool like_open(struct session *session, char why[WHY_BYTES])
{
    struct options *options = &session->options;
    if (!options->like)
        return true;
    if (options->resume)
        return explain(why, "--resume keeps the run's own settings; leave out --like");
    session->like = run_load(options->like, why);
    return session->like && settings_adopt_run(options, session->like, why);
}

static bool has_same_peers(const struct session *session)
{
    const json_t *stored = json_object_get(session->like->about, "options");
    return session->like->pairs.listed && session->options.peers &&
           session->options.peers == number_at(stored, "peers");
}

/* Returns false if an endpoint would be left with no partner, as an added one is. */
static bool map_pairs(const struct session *session, struct pair *pairs, size_t *count)
{
    const struct run *like = session->like, *run = session->run;
    uint32_t *before_of = match_endpoints(like, run);
    uint32_t *after_of = match_inverse(before_of, run->endpoint_count, like->endpoint_count);
    uint32_t covered = 0;
    for (uint32_t src = 0; src < like->endpoint_count; src++) {
        size_t earlier = *count;
        for (size_t i = like->pairs.first[src]; i < like->pairs.first[src + 1]; i++) {
            struct pair pair = {after_of[src], after_of[like->pairs.listed[i].dst]};
            if (pair.src != NO_ENDPOINT && pair.dst != NO_ENDPOINT)
                pairs[(*count)++] = pair;
        }
        covered += *count > earlier;
    }
    free(after_of);
    free(before_of);
    return covered == run->endpoint_count;
}

bool like_list_pairs(struct session *session, struct error *error)
{
    if (session->like && !run_has_settings(session->like))
        run_note(session->run,
                 "--like: that run records no settings, so only its tests are repeated");
    if (!session->like || !has_same_peers(session))
        return first_pairs_choose(session, error);
    struct pair *pairs = allocate(pair_set_size(&session->like->pairs), sizeof *pairs);
    size_t count = 0;
    bool chosen = map_pairs(session, pairs, &count) || first_pairs_choose(session, error);
    if (chosen && count)
        run_add_pairs(session->run, pairs, count);
    free(pairs);
    return chosen;
}

static uint64_t stored_size(const struct runner *runner, const json_t *entries, int class)
{
    const struct session *session = runner->session;
    for (size_t i = 0; i < json_array_size(entries); i++) {
        const json_t *entry = json_array_get(entries, i);
        double bytes = number_at(entry, "message_bytes");
        if (!strcmp(text_at(entry, "transport"), session_transport_name(session, class)) &&
            !strcmp(text_at(entry, "class"), session->plan.paths.classes[class].name) &&
            bytes > 0 && bytes <= (double)session->plan.capacity[class] &&
            fmod(bytes, MESSAGE_ALIGNMENT) == 0)
            return (uint64_t)bytes;
    }
    return 0;
}

void like_set_sizes(struct runner *runner)
{
    const struct run *like = runner->session->like;
    const struct run_test *test = like ? run_find_test(like, runner->results->name) : nullptr;
    if (!test || number_at(json_object_get(like->about, "options"), "bytes") !=
                     (double)runner->session->options.message_bytes)
        return;
    const json_t *entries = json_object_get(test->parameters, "classes");
    for (int class = 0; class < runner->session->plan.paths.class_count; ++class) {
        uint64_t bytes = stored_size(runner, entries, class);
        if (!bytes || runner->message_bytes[class])
            continue;
        runner->message_bytes[class] = bytes;
        runner->trial_rate[class] = INFINITY; /* no cell can call for another size */
    }
}
