/* What differs at some endpoints: drivers, firmware, clocks, link widths, binding and the like. */
#include <string.h>

#include "report/compare/inquiry.h"
#include "report/compare/keys.h"
#include "report/json_counts.h"
#include "report/json_nest.h"

enum { MOST_NAMED = 3 };

/* Facts that say where a job ran, or what an idle device happened to do. */
static const char *const PASSING[] = {"id", "rank", "busy", "pcie_generation_now"};
/* Facts that a healthy endpoint leaves out. Others may just not have been recorded. */
static const char *const SYMPTOMS[] = {"throttling", "device_error", "state", "fabric"};

static bool is_plain(const json_t *value)
{
    return json_is_string(value) || json_is_number(value);
}

/* The caller frees it. */
static char *fact_text(const json_t *value)
{
    if (json_is_number(value))
        return format_text("%.10g", json_number_value(value));
    const char *text = json_is_string(value) ? json_string_value(value) : "none";
    return format_text(strchr(text, ' ') ? "'%.120s'" : "%.120s", text);
}

static char *change_text(const json_t *was, const json_t *is)
{
    char *old = fact_text(was), *new = fact_text(is);
    char *text = format_text("was %s, is %s", old, new);
    free(old);
    free(new);
    return text;
}

/* `changes` has, for each key, an array of the endpoints where it changed. */
static void gather(const struct comparison *comparison, uint32_t id, json_t *changes)
{
    json_t *was = comparison->before->endpoints[comparison->before_of[id]].about;
    json_t *is = comparison->after->endpoints[id].about, *keys = json_object();
    bool both_tell = run_has_settings(comparison->before) && run_has_settings(comparison->after);
    json_object_update(keys, is);
    json_object_update(keys, was);
    for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at)) {
        const char *key = json_object_iter_key(at);
        const json_t *old = json_object_get(was, key), *new = json_object_get(is, key);
        bool is_known = (is_plain(old) && is_plain(new)) || (both_tell && IS_AMONG(key, SYMPTOMS));
        /* Where both runs identify their devices, one in another host is listed as moved. */
        is_known &= !both_tell || strcmp(key, "hostname") != 0;
        if (!is_known || values_agree(old, new) || IS_AMONG(key, PASSING))
            continue;
        json_array_append_new(array_at(changes, key), json_integer(id));
    }
    json_decref(keys);
}

/* "driver was 570, is 580 on n0 gpu0 and 3 more; was ..." */
static char *describe(const struct comparison *comparison, const char *key, const json_t *ids)
{
    json_t *counts = json_object(), *firsts = json_object();
    for (size_t i = 0; i < json_array_size(ids); i++) {
        uint32_t id = (uint32_t)json_integer_value(json_array_get(ids, i));
        char *change = change_text(
            json_object_get(comparison->before->endpoints[comparison->before_of[id]].about, key),
            json_object_get(comparison->after->endpoints[id].about, key));
        if (!json_object_get(firsts, change))
            json_object_set_new_nocheck(firsts, change, json_integer(id));
        count_more(counts, change, 1);
        free(change);
    }
    char *text = nullptr;
    size_t shown = 0, covered = 0;
    for (void *at = json_object_iter(firsts); at && shown++ < MOST_NAMED;
         at = json_object_iter_next(firsts, at)) {
        const char *change = json_object_iter_key(at);
        size_t count = (size_t)number_at(counts, change);
        char *name = run_endpoint_name(comparison->after, (uint32_t)number_at(firsts, change));
        append_text(&text, "; ", "%s %s on %s", key, change, name);
        if (count > 1)
            append_text(&text, " and ", "%zu more", count - 1);
        covered += count;
        free(name);
    }
    if (covered < json_array_size(ids))
        append_text(&text, "; ", "it differs on %zu more", json_array_size(ids) - covered);
    json_decref(counts);
    json_decref(firsts);
    return text;
}

static void add_programs(const struct comparison *comparison, json_t *texts)
{
    static const char *const keys[] = {"meshbw_version", "mpi"};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++) {
        const json_t *was = json_object_get(comparison->before->about, keys[i]);
        const json_t *is = json_object_get(comparison->after->about, keys[i]);
        if (!is_plain(was) || !is_plain(is) || values_agree(was, is))
            continue;
        char *change = change_text(was, is), *text = format_text("%s %s", keys[i], change);
        json_array_append_new(texts, run_text(text));
        free(change);
        free(text);
    }
}

json_t *differences_at(const struct comparison *comparison, const uint32_t *ids, uint32_t count)
{
    json_t *changes = json_object(), *texts = json_array();
    for (uint32_t i = 0; i < (ids ? count : comparison->after->endpoint_count); i++)
        if (comparison->before_of[ids ? ids[i] : i] != NO_ENDPOINT)
            gather(comparison, ids ? ids[i] : i, changes);
    for (void *at = json_object_iter(changes); at; at = json_object_iter_next(changes, at)) {
        char *text = describe(comparison, json_object_iter_key(at), json_object_iter_value(at));
        json_array_append_new(texts, run_text(text));
        free(text);
    }
    json_decref(changes);
    if (!ids)
        add_programs(comparison, texts);
    return texts;
}
