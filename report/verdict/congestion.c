/* Reports the shared links that a run found while it measured pairs again alone. */
#include <string.h>

#include "report/criteria.h"
#include "report/verdict/wording.h"

/* A measured capacity is a little below the link's rate, so a ratio of 4 can read 4.1. */
static const double RATIO_MARGIN = 1.05;

static const char NEXT[] =
    "If the design has more capacity there, look for uplinks that are down or unused.";

static struct cause group_behind(const struct judge *judge, const json_t *ids)
{
    uint32_t total = judge->run->endpoint_count, count = 0;
    uint32_t *members = allocate(total, sizeof *members);
    for (size_t i = 0; i < json_array_size(ids); i++) {
        json_int_t id = json_integer_value(json_array_get(ids, i));
        if (id >= 0 && id < total)
            members[id] = 1;
    }
    for (uint32_t i = 0; i < total; i++)
        if (members[i])
            members[count++] = i;
    struct cause cause = finding_cause(count ? SCOPE_GROUP : SCOPE_FABRIC, members, count);
    const struct groups *groups = judge->parts.groups;
    for (uint32_t i = 0; !cause.group && i < groups->count; i++)
        if (groups->items[i].member_count == count &&
            !memcmp(groups->items[i].members, members, count * sizeof *members))
            cause.group = &groups->items[i];
    free(members);
    return cause;
}

static void add_congestion(struct judge *judge, const struct run_test *test, const json_t *entry)
{
    double capacity = number_at(entry, "capacity"), demand = number_at(entry, "demand");
    double ratio = capacity > 0 ? demand / capacity : 0;
    double allowed = json_number_value(criteria_get(judge->run, "oversubscription"));
    struct finding finding = {
        .kind = KIND_CONGESTION,
        .fault = allowed > 0 && !strstr(text_at(entry, "class"), "shm") &&
                 ratio > allowed * RATIO_MARGIN,
        .cause = group_behind(judge, json_object_get(entry, "endpoints")),
        .transport = text_at(entry, "transport"),
        .path = text_at(entry, "class"),
        .next = NEXT,
        .indirect = test_is_indirect(test),
        .readings = json_pack("[{so}]", "test", run_text(test->name)),
        .fields = json_pack("{so so so}", "capacity", figure_json(capacity), "demand",
                            figure_json(demand), "oversubscription", figure_json(ratio)),
    };
    char *who = finding.cause.member_count ? wording_part(judge, &finding.cause)
                                           : format_text("the %s pairs", finding.path);
    finding.message = format_text("Data to and from %s shares a link of %.4g GB/s, where those "
                                  "pairs get %.4g alone: oversubscribed %.3g to 1",
                                  who, capacity, demand, ratio);
    free(who);
    if (finding.fault)
        append_text(&finding.message, ", ", "where --oversubscription allows %g", allowed);
    append_text(&finding.message, "", ".");
    findings_add(&judge->findings, finding);
}

/* An older run records only that pairs slowed each other. */
static void add_contention(struct judge *judge, const struct run_test *test, const json_t *entry)
{
    findings_add(
        &judge->findings,
        (struct finding){
            .kind = KIND_CONGESTION,
            .cause = finding_cause(SCOPE_FABRIC, nullptr, 0),
            .next = NEXT,
            .readings = json_pack("[{so}]", "test", run_text(test->name)),
            .message = format_text(
                "The %s pairs slow each other: one got %.4g GB/s among others, and %.4g "
                "alone. The run does not say which link they share.",
                text_at(entry, "class"), number_at(entry, "together"), number_at(entry, "alone")),
        });
    if (criteria_get(judge->run, "oversubscription"))
        judge_skip(judge, copy_text("--oversubscription"), "the run holds no capacities");
}

void judge_congestion(struct judge *judge)
{
    if (criteria_get(judge->run, "oversubscription") && !json_array_size(judge->run->paths.classes))
        judge_skip(judge, copy_text("--oversubscription"), "the run holds no capacities");
    for (uint32_t t = 0; t < judge->run->test_count; t++) {
        const struct run_test *test = judge->run->tests[t];
        const json_t *congestion = json_object_get(test->parameters, "congestion");
        const json_t *contention = json_object_get(test->parameters, "contention");
        for (size_t i = 0; i < json_array_size(congestion); i++)
            add_congestion(judge, test, json_array_get(congestion, i));
        if (!congestion && test->unit == UNIT_GBPS && json_array_size(contention))
            add_contention(judge, test, json_array_get(contention, 0));
    }
}
