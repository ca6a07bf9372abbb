/* Small things that the verdict's files share. */
#ifndef MESHBW_VERDICT_TOOLS_H
#define MESHBW_VERDICT_TOOLS_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "report/alloc.h"
#include "report/run.h"

/* pair_set_at() without its division. */
static inline struct pair pair_in_row(const struct pair_set *set, uint32_t src, size_t number)
{
    return set->listed ? set->listed[number]
                       : (struct pair){src, (uint32_t)(number - pair_set_row(set, src))};
}

/* for (struct pair_walk at = {.set = pairs}; pair_walk_next(&at);) visits every pair. */
struct pair_walk {
    const struct pair_set *set;
    size_t visited, number;
    struct pair pair;
};

static inline bool pair_walk_next(struct pair_walk *walk)
{
    if (walk->visited == pair_set_size(walk->set))
        return false;
    walk->number = walk->visited++;
    if (walk->set->listed)
        walk->pair = walk->set->listed[walk->number];
    else if (walk->number && ++walk->pair.dst == walk->set->endpoint_count)
        walk->pair = (struct pair){walk->pair.src + 1, 0};
    return true;
}

/* The same every time, so that a run is always judged alike. */
static inline uint32_t scramble(uint64_t number)
{
    uint64_t mixed = (number + 1) * 0x9e3779b97f4a7c15;
    return (uint32_t)((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 32);
}

/* Where the next item goes in an even sample that has `room`. It is left out if that is beyond. */
static inline size_t reservoir_place(size_t seen, size_t room)
{
    return seen < room ? seen : (size_t)((uint64_t)scramble(seen) * (seen + 1) >> 32);
}

/* Makes room for one more item in an array that only this function has sized. */
static inline void *grow_by_one(void *items, size_t count, size_t size)
{
    return count & (count - 1) ? items : reallocate(items, count ? 2 * count : 1, size);
}

static inline int compare_figures(const void *left, const void *right)
{
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

/* Sorts them. Between two it takes the higher; of none it is 0. */
static inline double quantile_of(float *figures, size_t count, double share)
{
    qsort(figures, count, sizeof *figures, compare_figures);
    return count ? figures[(size_t)(share * (double)count)] : 0;
}

/* Empty when the object has no such text. */
static inline const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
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
    return json_real(strtod(text, NULL));
}

/* Adds to a text that is NULL or allocated, with `separator` first unless it was NULL. */
__attribute__((format(printf, 3, 4))) static inline void
append_text(char **text, const char *separator, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *more = format_text_list(format, arguments);
    va_end(arguments);
    char *whole = format_text("%s%s%s", *text ? *text : "", *text ? separator : "", more);
    free(more);
    free(*text);
    *text = whole;
}

static inline const char *plural_of(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
