#include "bench/doctor/ranges.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"

enum { MAX_DIGITS = 18 };

struct name {
    const char *text, *suffix;
    int prefix, digits; /* lengths; 0 digits for a name with no number */
    unsigned long long number;
};

/* The number is the last before a domain or a port, as in gpu-07.dc2 and mlx5_3:1. */
static struct name split(const char *text)
{
    int end = (int)strcspn(text, ".:");
    while (end && !isdigit((unsigned char)text[end - 1]))
        end--;
    int start = end;
    while (start && end - start < MAX_DIGITS && isdigit((unsigned char)text[start - 1]))
        start--;
    if (!end)
        start = end = (int)strlen(text);
    return (struct name){text, text + end, start, end - start, strtoull(text + start, nullptr, 10)};
}

/* 0 for names that differ only in their numbers. */
static int compare_families(const struct name *a, const struct name *b)
{
    int order = memcmp(a->text, b->text, a->prefix < b->prefix ? a->prefix : b->prefix);
    if (!order)
        order = a->prefix - b->prefix;
    if (!order)
        order = !b->digits - !a->digits;
    return order ? order : strcmp(a->suffix, b->suffix);
}

static int compare_names(const void *left, const void *right)
{
    const struct name *a = left, *b = right;
    int order = compare_families(a, b);
    if (!order)
        order = a->digits - b->digits;
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

/* A range is padded with zeros to the width of its first number. */
static bool continues(const struct name *first, const struct name *last, const struct name *next)
{
    return next->number == last->number + 1 &&
           next->digits == snprintf(nullptr, 0, "%0*llu", first->digits, next->number);
}

static void print_family(FILE *out, const struct name *names, const struct name *end)
{
    if (names + 1 == end) {
        fputs(names->text, out);
        return;
    }
    fprintf(out, "%.*s", names->prefix, names->text);
    for (const struct name *first = names, *last; first < end; first = last + 1) {
        for (last = first; last + 1 < end && continues(first, last, last + 1);)
            last++;
        fprintf(out, "%c%0*llu", first == names ? '[' : ',', first->digits, first->number);
        if (last != first)
            fprintf(out, "-%0*llu", last->digits, last->number);
    }
    fprintf(out, "]%s", names->suffix);
}

char *ranges_fold(json_t *names)
{
    struct name *sorted = allocate(json_object_size(names), sizeof *sorted), *end = sorted;
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at))
        *end++ = split(json_object_iter_key(at));
    qsort(sorted, end - sorted, sizeof *sorted, compare_names);

    char *text = nullptr;
    size_t size;
    FILE *out = allocated(open_memstream(&text, &size));
    for (const struct name *first = sorted, *next; first < end; first = next) {
        for (next = first + 1; next < end && !compare_families(first, next);)
            next++;
        fputs(first == sorted ? "" : ",", out);
        print_family(out, first, next);
    }
    fclose(out);
    free(sorted);
    return allocated(text);
}
