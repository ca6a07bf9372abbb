/* Counts by name, in a JSON object. */
#ifndef MESHBW_JSON_COUNTS_H
#define MESHBW_JSON_COUNTS_H

#include <jansson.h>

/* A count that is missing starts at 0. The name may be outside text. */
static inline void count_more(json_t *counts, const char *name, json_int_t amount)
{
    json_int_t count = json_integer_value(json_object_get(counts, name));
    json_object_set_new_nocheck(counts, name, json_integer(count + amount));
}

#endif
