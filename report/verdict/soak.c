/* Explains the links that flapped or faded during a soak. */
#include <string.h>

#include "report/verdict/wording.h"

static const json_t *events_of(const struct run_test *test)
{
    return json_object_get(json_object_get(test->parameters, "soak"), "events");
}

/* False when the event names no cell of the test. */
static bool pair_of(const struct run *run, const struct run_test *test, const json_t *event,
                    struct pair *pair)
{
    double src = number_at(event, "src"), dst = number_at(event, "dst");
    if (src < 0 || dst < 0 || src >= run->endpoint_count || dst >= run->endpoint_count)
        return false;
    *pair = (struct pair){(uint32_t)src, (uint32_t)dst};
    const struct cell *cell = run_cell(run, test, pair->src, pair->dst);
    return cell && cell->status != CELL_ABSENT;
}

static char *key_of(struct pair pair)
{
    return format_text("%u %u", pair.src, pair.dst);
}

/* Returns an object that gives, for each pair's key, the tests that have an event on it. */
static json_t *mark_events(struct judge *judge, bool within_endpoint)
{
    const struct run *run = judge->run;
    const struct pair_set *pairs = judge_pairs(judge, within_endpoint);
    json_t *by_pair = json_object();
    for (uint32_t t = 0; t < run->test_count; t++) {
        const json_t *events = events_of(run->tests[t]);
        for (size_t i = 0; i < json_array_size(events); i++) {
            struct pair pair;
            if (run->tests[t]->within_endpoint != within_endpoint ||
                !pair_of(run, run->tests[t], json_array_get(events, i), &pair))
                continue;
            if (!judge->unstable[within_endpoint])
                judge->unstable[within_endpoint] = allocate(pair_set_size(pairs), sizeof(bool));
            judge->unstable[within_endpoint][pair_set_find(pairs, pair)] = true;
            char *key = key_of(pair);
            if (!json_object_get(by_pair, key))
                json_object_set_new(by_pair, key, json_array());
            json_array_append_new(
                json_object_get(by_pair, key),
                json_pack("{si sO}", "test", (int)t, "event", json_array_get(events, i)));
            free(key);
        }
    }
    return by_pair;
}

static char *describe_event(const struct judge *judge, struct pair pair, const json_t *event)
{
    char *text = wording_pair(judge, pair);
    size_t count = (size_t)fmax(1, fmin(number_at(event, "count"), 1e15));
    if (!strcmp(text_at(event, "kind"), "fade"))
        append_text(&text, " ", "faded from %.4g to %.4g GB/s,", number_at(event, "from"),
                    number_at(event, "to"));
    else
        append_text(&text, " ", "flapped %zu time%s, first", count, plural_of(count));
    append_text(&text, " ", "%.0f s into the soak", number_at(event, "at"));
    if (*text_at(event, "detail"))
        append_text(&text, ": ", "%s", text_at(event, "detail"));
    return text;
}

static void add_cause(struct judge *judge, struct cause *cause, const json_t *by_pair)
{
    struct pair pair = cause->samples[0];
    char *key = key_of(pair);
    const json_t *seen = json_object_get(by_pair, key), *first = json_array_get(seen, 0);
    free(key);
    struct run_test **tests = judge->run->tests;
    struct finding finding =
        judge_finding(judge, KIND_UNSTABLE, cause, tests[(size_t)number_at(first, "test")]);
    finding.indirect = false;
    for (size_t i = 0; i < json_array_size(seen); i++) {
        const char *name = tests[(size_t)number_at(json_array_get(seen, i), "test")]->name;
        json_array_append_new(finding.readings, json_pack("{so}", "test", run_text(name)));
    }
    finding.detail = describe_event(judge, pair, json_object_get(first, "event"));
    finding.fields = json_pack("{s[ii] sO}", "pair", (int)pair.src, (int)pair.dst, "event",
                               json_object_get(first, "event"));
    findings_add(&judge->findings, finding);
}

/* Counts each endpoint's links among the causes. The caller frees it. */
static uint32_t *count_links(const struct judge *judge, const struct cause_list *causes)
{
    uint32_t *links = allocate(judge->run->endpoint_count, sizeof *links);
    for (const struct cause *cause = causes->items; cause < causes->items + causes->count; cause++)
        for (int end = 0; cause->scope == SCOPE_LINK && end < 2; end++)
            links[cause->members[end]]++;
    return links;
}

/*
 * An outage shows only on the pairs whose turn it was. So links that meet in one endpoint, and
 * whose far ends have no others, are that endpoint's.
 */
static void join_stars(const struct judge *judge, struct cause_list *causes)
{
    uint32_t *links = count_links(judge, causes);
    struct cause **star_of = allocate(judge->run->endpoint_count, sizeof(struct cause *));
    bool *tangled = allocate(judge->run->endpoint_count, sizeof *tangled);
    struct cause *kept = causes->items, *end = causes->items + causes->count;
    for (const struct cause *cause = causes->items; cause < end; cause++)
        if (cause->scope == SCOPE_LINK && links[cause->members[0]] > 1 &&
            links[cause->members[1]] > 1)
            tangled[cause->members[0]] = tangled[cause->members[1]] = true;
    for (struct cause *cause = causes->items; cause < end; cause++) {
        bool is_link = cause->scope == SCOPE_LINK,
             receives = is_link && links[cause->members[1]] > 1;
        uint32_t hub = is_link ? cause->members[receives] : 0;
        if (!is_link || links[hub] < 2 || tangled[hub]) {
            *kept++ = *cause;
            continue;
        }
        unsigned sides = receives && cause->sides == SIDE_OUT ? SIDE_IN : cause->sides;
        if (star_of[hub]) {
            free(cause->members);
        } else {
            *(star_of[hub] = kept++) = *cause;
            star_of[hub]->scope = SCOPE_ENDPOINT;
            star_of[hub]->members[0] = hub;
            star_of[hub]->member_count = 1;
            star_of[hub]->sides = star_of[hub]->ambiguous = 0;
            star_of[hub]->partial = true;
        }
        star_of[hub]->sides |= sides;
    }
    causes->count = (size_t)(kept - causes->items);
    free(tangled);
    free(star_of);
    free(links);
}

static void explain_events(struct judge *judge, bool within_endpoint, const json_t *by_pair)
{
    const struct run *run = judge->run;
    struct evidence evidence = judge_evidence(judge, within_endpoint);
    for (struct pair_walk at = {.set = evidence.pairs}; pair_walk_next(&at);) {
        bool unstable = judge_is_unstable(judge, within_endpoint, at.number), works = false;
        for (uint32_t t = 0; !works && t < run->test_count; t++)
            works = run->tests[t]->within_endpoint == within_endpoint &&
                    run->tests[t]->cells[at.number].status == CELL_OK;
        if (unstable || works)
            evidence.clues[at.number] = clue_of(unstable, judge_layer_of(judge, &at));
    }
    struct cause_list causes = causes_find(&judge->parts, &evidence);
    join_stars(judge, &causes);
    for (size_t i = 0; i < causes.count; i++)
        add_cause(judge, &causes.items[i], by_pair);
    causes_free(&causes);
}

void judge_soak(struct judge *judge)
{
    for (int within_endpoint = 0; within_endpoint < 2; within_endpoint++) {
        json_t *by_pair = mark_events(judge, within_endpoint);
        if (json_object_size(by_pair))
            explain_events(judge, within_endpoint, by_pair);
        json_decref(by_pair);
    }
}
