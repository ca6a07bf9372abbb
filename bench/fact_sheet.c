#include "bench/fact_sheet.h"

#include <math.h>

#include "report/alloc.h"
#include "report/json_nest.h"
#include "report/run.h"

static const char *const COUNTER_GROUPS[] = {"errors", "counters"};

static json_t *number_json(double number)
{
    if (!isfinite(number))
        return json_null();
    bool whole = number == trunc(number) && fabs(number) < 0x1p63;
    return whole ? json_integer((json_int_t)number) : json_real(number);
}

static void record_fact(json_t *sheet, const struct fact *fact)
{
    json_t *value = fact->kind == FACT_TEXT ? run_text(fact->text) : number_json(fact->number);
    if (fact->kind == FACT_TEXT || fact->kind == FACT_NUMBER)
        json_object_set_new(sheet, fact->name, value);
    else
        json_object_set_new(object_at(sheet, COUNTER_GROUPS[fact->kind == FACT_COUNTER]),
                            fact->name, json_pack("{so}", "before", value));
}

static bool same_member(const json_t *a, const json_t *b, const char *key)
{
    return json_equal(json_object_get(a, key), json_object_get(b, key));
}

static void record_rating(json_t *ratings, const struct rating *rating)
{
    json_t *entry = allocated(
        json_pack("{so so so so so sI so}", "path", run_text(rating->path), "engine",
                  run_text(rating->engine), "limit", number_json(rating->limit), "expected",
                  number_json(rating->expected), "floor", number_json(rating->floor), "least_bytes",
                  (json_int_t)rating->least_bytes, "basis", run_text(rating->basis)));
    for (size_t i = json_array_size(ratings); i-- > 0;)
        if (same_member(json_array_get(ratings, i), entry, "path") &&
            same_member(json_array_get(ratings, i), entry, "engine"))
            json_array_remove(ratings, i);
    json_array_append_new(ratings, entry);
}

void fact_sheet_record(json_t *sheet, const struct inspection *inspection)
{
    for (int i = 0; i < inspection->fact_count; i++)
        record_fact(sheet, &inspection->facts[i]);
    for (int i = 0; i < inspection->rating_count; i++)
        record_rating(array_at(sheet, "ratings"), &inspection->ratings[i]);
}

void fact_sheet_record_changes(json_t *about, json_t *now)
{
    const char *name;
    json_t *value;
    for (size_t i = 0; i < sizeof COUNTER_GROUPS / sizeof *COUNTER_GROUPS; i++) {
        json_t *counters = json_object_get(about, COUNTER_GROUPS[i]);
        json_t *latest = json_object_get(now, COUNTER_GROUPS[i]);
        json_object_foreach(latest, name, value) json_object_set(
            json_object_get(counters, name), "after", json_object_get(value, "before"));
        json_object_del(now, COUNTER_GROUPS[i]);
    }
    json_object_del(now, "ratings");
    json_object_del(about, "afterwards");
    json_object_foreach(now, name, value) if (!same_member(about, now, name))
        json_object_set(object_at(about, "afterwards"), name, value);
    json_decref(now);
}
