/* The members of JSON objects, any of which a file may lack, or hold with another type. */
#ifndef MESHBW_JSON_FIELDS_H
#define MESHBW_JSON_FIELDS_H

#include <jansson.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static inline const char *text_or(const json_t *object, const char *key, const char *otherwise)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : otherwise;
}

/* Empty when the object has no such text. */
static inline const char *text_at(const json_t *object, const char *key)
{
    return text_or(object, key, "");
}

/* 0 when the object has no such number. */
static inline double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* Numbers names from 0, in the order that the object first meets them. */
static inline uint32_t number_name(json_t *numbers, const char *name)
{
    if (!json_object_get(numbers, name))
        json_object_set_new_nocheck(numbers, name,
                                    json_integer((json_int_t)json_object_size(numbers)));
    return (uint32_t)number_at(numbers, name);
}

/* Six significant digits, as in the cells. */
static inline json_t *figure_json(double value)
{
    char text[32];
    snprintf(text, sizeof text, "%.6g", isfinite(value) ? value : 0);
    return json_real(strtod(text, nullptr));
}

#endif
