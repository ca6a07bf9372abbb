/* Devices that were added, replaced or moved, and those that are gone. */
#include <string.h>

#include "report/compare/inquiry.h"

enum { MOST_NAMED = 8 };

/* "n0 gpu1 (GPU-...)". The caller frees it. */
static char *identity_of(const struct run *run, uint32_t id)
{
    const json_t *about = run->endpoints[id].about;
    const char *mark = text_at(about, *text_at(about, "uuid") ? "uuid" : "serial");
    mark = *mark ? mark : text_at(about, "pci");
    char *name = run_endpoint_name(run, id);
    if (*mark)
        append_text(&name, " ", "(%s)", mark);
    return name;
}

/* Takes the text. */
static void list(struct inquiry *inquiry, const char *key, char *text)
{
    json_array_append_new(json_object_get(inquiry->devices, key), run_text(text));
    free(text);
}

/* 1 if both have this mark and it is the same, -1 if it differs, else 0. */
static int compare_mark(const struct run_endpoint *was, const struct run_endpoint *is,
                        const char *key)
{
    const char *old = text_at(was->about, key), *new = text_at(is->about, key);
    return !*old || !*new ? 0 : strcasecmp(old, new) != 0 ? -1 : 1;
}

/* Its UUID is a stand-in, since the driver no longer gives one. */
static bool is_lost(const struct run_endpoint *endpoint)
{
    return !strcmp(text_at(endpoint->about, "state"), "lost");
}

static void list_change(struct inquiry *inquiry, uint32_t id)
{
    const struct comparison *comparison = inquiry->comparison;
    uint32_t old_id = comparison->before_of[id];
    if (old_id == NO_ENDPOINT) {
        list(inquiry, "added", identity_of(comparison->after, id));
        return;
    }
    const struct run_endpoint *was = &comparison->before->endpoints[old_id];
    const struct run_endpoint *is = &comparison->after->endpoints[id];
    if (is_lost(was) || is_lost(is))
        return;
    int sameness = compare_mark(was, is, "uuid");
    sameness = sameness ? sameness : compare_mark(was, is, "serial");
    bool has_moved = strcasecmp(was->host, is->host) != 0 || compare_mark(was, is, "pci") < 0;
    if (!sameness || (sameness > 0 && (!has_moved || run_is_foreign(comparison->before))))
        return;
    char *text = identity_of(comparison->before, old_id), *now = identity_of(comparison->after, id);
    append_text(&text, " is now ", "%s", now);
    list(inquiry, sameness < 0 ? "replaced" : "moved", text);
    free(now);
}

static const struct part *find_host(const struct parts *parts, const char *name)
{
    for (uint32_t i = 0; i < parts->host_count; i++)
        if (!strcasecmp(parts->hosts[i].name, name))
            return &parts->hosts[i];
    return nullptr;
}

/* Takes `names`. `host` is NULL for whole hosts that are gone. */
static void add_missing(struct inquiry *inquiry, const struct part *host, char *names, size_t count)
{
    if (count > MOST_NAMED)
        append_text(&names, " and ", "%zu more", count - MOST_NAMED);
    findings_add(
        &inquiry->judge.findings,
        (struct finding){
            .kind = KIND_MISSING,
            .fault = true,
            .cause = host ? finding_cause(SCOPE_HOST, host->members, host->member_count)
                          : finding_cause(SCOPE_FABRIC, nullptr, 0),
            .message = format_text("The later run lacks %zu %s%s: %s.", count,
                                   host ? "device" : "host", plural_of(count), names),
            /* Those that are left are not to be replaced. */
            .fields = json_pack("{s[]}", "parts"),
            .next = host ? "Look for it in lspci and dmesg, and check that the job was given it."
                         : "Compare the hostfiles or allocations of the two runs.",
        });
    free(names);
}

/* Returns whether the whole host is gone. */
static bool check_host(struct inquiry *inquiry, const struct part *earlier,
                       const uint32_t *after_of)
{
    const struct parts *parts = &inquiry->judge.parts;
    const struct part *host = nullptr;
    char *names = nullptr;
    size_t count = 0;
    for (uint32_t i = 0; i < earlier->member_count; i++) {
        uint32_t id = earlier->members[i];
        if (after_of[id] != NO_ENDPOINT) {
            host = &parts->hosts[parts->host_of[after_of[id]]];
            continue;
        }
        char *name = identity_of(inquiry->comparison->before, id);
        if (count++ < MOST_NAMED)
            append_text(&names, ", ", "%s", name);
        list(inquiry, "missing", name);
    }
    const struct part *named = count ? find_host(parts, earlier->name) : nullptr;
    host = named ? named : host;
    if (count && host)
        add_missing(inquiry, host, names, count);
    else
        free(names);
    return !host;
}

void compare_devices(struct inquiry *inquiry)
{
    const struct comparison *comparison = inquiry->comparison;
    for (uint32_t id = 0; id < comparison->after->endpoint_count; id++)
        list_change(inquiry, id);
    struct parts earlier = parts_of(comparison->before);
    uint32_t *after_of = match_inverse(comparison->before_of, comparison->after->endpoint_count,
                                       earlier.endpoint_count);
    char *gone = nullptr;
    size_t count = 0;
    for (uint32_t i = 0; i < earlier.host_count; i++)
        if (check_host(inquiry, &earlier.hosts[i], after_of) && count++ < MOST_NAMED)
            append_text(&gone, ", ", "%s", earlier.hosts[i].name);
    if (count)
        add_missing(inquiry, nullptr, gone, count);
    free(after_of);
    parts_free(&earlier);
}
