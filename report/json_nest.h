/* Containers within a JSON object, made when they are first needed. */
#ifndef MESHBW_JSON_NEST_H
#define MESHBW_JSON_NEST_H

#include <jansson.h>

/* The member, which is added as an empty object if it is missing. The object keeps it. */
static inline json_t *object_at(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new_nocheck(object, key, json_object());
    return json_object_get(object, key);
}

/* Likewise, as an empty array. */
static inline json_t *array_at(json_t *object, const char *key)
{
    if (!json_object_get(object, key))
        json_object_set_new_nocheck(object, key, json_array());
    return json_object_get(object, key);
}

#endif
