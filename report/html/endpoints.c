#include "report/html/endpoints.h"

#include <string.h>

#include "report/alloc.h"
#include "report/html/budget.h"
#include "report/json_fields.h"
#include "report/phrases.h"

enum { MOST_FACTS = 64 };

/* Allocated, or NULL for nothing. */
typedef char *read_fact(const struct run_endpoint *endpoint, const char *key);

static char *text_of(const json_t *value)
{
    return json_is_string(value) ? copy_text(json_string_value(value))
                                 : json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
}

static char *read_name(const struct run_endpoint *endpoint, const char *key)
{
    const char *name = strcmp(key, "host") ? endpoint->device : endpoint->host;
    return name ? copy_text(name) : nullptr;
}

/* Of counters, only those that moved are named. */
static char *read_members(json_t *object)
{
    char *text = nullptr;
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const json_t *value = json_object_iter_value(at);
        if (json_object_get(value, "before")) {
            double rise = number_at(value, "after") - number_at(value, "before");
            if (rise > 0)
                append_text(&text, ", ", "%s +%.0f", json_object_iter_key(at), rise);
        } else {
            char *shown = allocated(text_of(value));
            append_text(&text, ", ", "%s %s", json_object_iter_key(at), shown);
            free(shown);
        }
    }
    return text;
}

static char *read_about(const struct run_endpoint *endpoint, const char *key)
{
    json_t *value = json_object_get(endpoint->about, key);
    if (!value || json_is_null(value))
        return nullptr;
    return json_is_object(value) ? read_members(value) : text_of(value);
}

static json_t *column_of(const struct run *run, read_fact *read, const char *key)
{
    json_t *numbers = json_object(), *values = json_array(), *of = json_array();
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        char *text = read(&run->endpoints[i], key);
        uint32_t number = number_name(numbers, text ? text : "");
        if (number == json_array_size(values))
            json_array_append_new(values, run_text(text ? text : ""));
        json_array_append_new(of, json_integer(number));
        free(text);
    }
    json_t *column =
        json_pack("{so sO*}", "values", values, "of", json_array_size(values) > 1 ? of : nullptr);
    json_decref(of);
    json_decref(numbers);
    return column;
}

json_t *endpoints_json(const struct run *run, const struct axis *axis)
{
    json_t *order = json_array();
    for (uint32_t i = 0; i < run->endpoint_count; i++)
        json_array_append_new(order, json_integer(axis->endpoint_at[i]));
    return json_pack("{so so so sO}", "host", column_of(run, read_name, "host"), "device",
                     column_of(run, read_name, "device"), "order", order, "racks", axis->racks);
}

json_t *endpoints_inventory(const struct run *run, size_t bytes)
{
    json_t *keys = json_object(), *columns = json_object(), *left_out = json_array();
    for (uint32_t i = 0; i < run->endpoint_count; i++)
        json_object_update_missing(keys, run->endpoints[i].about);
    /* The verdict's expectations give these in words. */
    json_object_del(keys, "ratings");
    void *at = json_object_iter(keys);
    for (int count = 0; at && count < MOST_FACTS; at = json_object_iter_next(keys, at), count++) {
        const char *key = json_object_iter_key(at);
        json_t *column = column_of(run, read_about, key);
        size_t cost = budget_cost(column);
        if (cost <= bytes) {
            bytes -= cost;
            json_object_set(columns, key, column);
        } else {
            json_array_append_new(left_out, run_text(key));
        }
        json_decref(column);
    }
    if (at)
        json_array_append_new(left_out, json_sprintf("all after the first %d", MOST_FACTS));
    json_decref(keys);
    return json_pack("{so so}", "columns", columns, "left_out", left_out);
}
