/* The findings as JSON. */
#include "report/verdict/wording.h"

/* Findings of one kind and severity beyond the first so many share one entry. */
enum { MOST_OF_A_KIND = 128, MOST_PARTS = 16 };

static const char *direction_of(const struct cause *cause)
{
    unsigned across = cause->sides & SIDES_ACROSS;
    return across == SIDE_OUT ? "tx" : across == SIDE_IN ? "rx" : "both";
}

static json_t *identify(const struct judge *judge, uint32_t id)
{
    static const char *const keys[] = {"model", "uuid", "serial", "pci", "nic", "nic_pci"};
    const struct run_endpoint *endpoint = &judge->run->endpoints[id];
    json_t *part = json_pack("{si so so}", "id", (int)id, "host", run_text(endpoint->host),
                             "device", run_text(endpoint->device));
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (*text_at(endpoint->about, keys[i]))
            json_object_set(part, keys[i], json_object_get(endpoint->about, keys[i]));
    if (groups_port(judge->parts.groups, id))
        json_object_set_new(part, "switch_port", run_text(groups_port(judge->parts.groups, id)));
    return part;
}

static void add_evidence(json_t *entry, const struct finding *finding)
{
    static const char *const keys[] = {"measured", "expected", "unit", "basis"};
    json_t *tests = json_array(), *seen = json_object();
    json_t *first = json_array_get(finding->readings, 0);
    for (size_t i = 0; i < json_array_size(finding->readings); i++) {
        json_t *reading = json_array_get(finding->readings, i);
        if (number_name(seen, text_at(reading, "test")) == json_array_size(tests))
            json_array_append(tests, json_object_get(reading, "test"));
    }
    json_decref(seen);
    json_object_set_new(entry, "tests", tests);
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (json_object_get(first, keys[i]))
            json_object_set(entry, keys[i], json_object_get(first, keys[i]));
    if (json_object_get(first, "measured"))
        json_object_set(entry, "readings", finding->readings);
    if (finding->transport)
        json_object_set_new(entry, "transport", run_text(finding->transport));
    if (finding->path)
        json_object_set_new(entry, "path", run_text(finding->path));
    if (finding->fields)
        json_object_update(entry, finding->fields);
}

static json_t *new_entry(const struct finding *finding, enum scope scope, const char *direction,
                         char *message)
{
    json_t *entry =
        json_pack("{ss ss ss ss s[] so}", "kind", wording_kind(finding->kind), "severity",
                  finding->fault ? "fault" : "note", "scope", wording_scope(scope), "direction",
                  direction, "endpoints", "message", run_text(message));
    free(message);
    return entry;
}

static json_t *entry_of(const struct judge *judge, const struct finding *finding)
{
    const struct cause *cause = &finding->cause;
    bool is_lone = cause->scope == SCOPE_HOST && cause->member_count == 1;
    json_t *entry = new_entry(finding, is_lone ? SCOPE_ENDPOINT : cause->scope, direction_of(cause),
                              wording_message(judge, finding));
    json_t *parts = json_array();
    for (uint32_t i = 0; i < cause->member_count; i++) {
        json_array_append_new(json_object_get(entry, "endpoints"), json_integer(cause->members[i]));
        if (i < MOST_PARTS && cause->scope <= SCOPE_HOST)
            json_array_append_new(parts, identify(judge, cause->members[i]));
    }
    json_object_update_new(entry,
                           json_pack("{so sb ss}", "parts", parts, "ambiguous", cause->ambiguous,
                                     "next", wording_next(judge, finding)));
    if (cause->group)
        json_object_set_new(entry, "group", run_text(cause->group->name));
    add_evidence(entry, finding);
    return entry;
}

/* The widest first. */
static void add_kind(const struct judge *judge, const struct finding *like, json_t *entries)
{
    const struct findings *all = &judge->findings;
    bool *is_unlisted = allocate(all->endpoint_count, sizeof *is_unlisted);
    size_t count = 0;
    for (int scope = SCOPE_FABRIC; scope >= SCOPE_LINK; scope--)
        for (const struct finding *one = all->items; one < all->items + all->count; one++) {
            if (one->absorbed || one->kind != like->kind || one->fault != like->fault ||
                (int)one->cause.scope != scope)
                continue;
            if (count++ < MOST_OF_A_KIND)
                json_array_append_new(entries, entry_of(judge, one));
            for (uint32_t i = 0; count > MOST_OF_A_KIND && i < one->cause.member_count; i++)
                is_unlisted[one->cause.members[i]] = true;
        }
    if (count > MOST_OF_A_KIND) {
        json_t *rest = new_entry(
            like, SCOPE_FABRIC, "both",
            format_text("%zu more findings of this kind are not listed.", count - MOST_OF_A_KIND));
        for (uint32_t i = 0; i < all->endpoint_count; i++)
            if (is_unlisted[i])
                json_array_append_new(json_object_get(rest, "endpoints"), json_integer(i));
        json_object_set_new(rest, "unlisted", json_integer((json_int_t)(count - MOST_OF_A_KIND)));
        json_array_append_new(entries, rest);
    }
    free(is_unlisted);
}

json_t *judge_describe(const struct judge *judge)
{
    json_t *entries = json_array();
    for (int fault = 1; fault >= 0; fault--)
        for (int kind = 0; kind < KIND_COUNT; kind++)
            add_kind(judge, &(struct finding){.kind = kind, .fault = fault}, entries);
    return entries;
}
