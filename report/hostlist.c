#include "report/hostlist.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_DIGITS = 18 };
static const char SEPARATORS[] = ", \t", DIGITS[] = "0123456789";

struct range {
    uint64_t first, last;
    int width, last_width; /* in digits, as written; the first sets the zero padding */
};

/* Returns the comma or bracket after "7" or "01-16", or NULL if that is not what is there. */
static const char *read_range(const char *text, struct range *range)
{
    size_t width = strspn(text, DIGITS);
    const char *last = text[width] == '-' ? text + width + 1 : text;
    size_t last_width = strspn(last, DIGITS);
    if (!width || width > MAX_DIGITS || !last_width || last_width > MAX_DIGITS)
        return nullptr;
    *range = (struct range){strtoull(text, nullptr, 10), strtoull(last, nullptr, 10), (int)width,
                            (int)last_width};
    return last[last_width] == ',' || last[last_width] == ']' ? last + last_width : nullptr;
}

static bool too_many(const char *item, char why[WHY_BYTES])
{
    return explain(why, "'%.80s' brings the file to more than %d names; check its ranges", item,
                   MAX_HOSTLIST_NAMES);
}

/* Moves `next` from an opening bracket to its closing one. */
static bool count_bracket(const char *item, const char **next, uint64_t *count, size_t *digits,
                          char why[WHY_BYTES])
{
    *count = *digits = 0;
    do {
        struct range range;
        const char *end = read_range(*next + 1, &range);
        if (!end)
            return explain(why,
                           "'%.80s' has a wrong range; write one like n[01-16,20], with no "
                           "spaces",
                           item);
        *next = end;
        if (range.first > range.last)
            return explain(why, "'%.80s' has a range that runs backwards", item);
        *count += range.last - range.first + 1;
        if (*count > MAX_HOSTLIST_NAMES)
            return too_many(item, why);
        size_t width = (size_t)(range.width > range.last_width ? range.width : range.last_width);
        *digits = width > *digits ? width : *digits;
    } while (**next == ',');
    return true;
}

bool hostlist_count(const char *list, size_t *total, char why[WHY_BYTES])
{
    for (const char *next = list; *(next += strspn(next, SEPARATORS));) {
        const char *item = next;
        uint64_t names = 1;
        for (size_t length = 0; !strchr(SEPARATORS, *next); next++) {
            uint64_t count = 1;
            size_t bytes = 1;
            if (*next == ']')
                return explain(why, "'%.80s' has a ] with no [", item);
            if (*next == '[' && !count_bracket(item, &next, &count, &bytes, why))
                return false;
            names *= count;
            length += bytes;
            if (*total + names > MAX_HOSTLIST_NAMES)
                return too_many(item, why);
            if (length > MAX_NAME_BYTES)
                return explain(why, "the name '%.80s...' is longer than %d bytes", item,
                               MAX_NAME_BYTES);
        }
        *total += names;
    }
    return true;
}

struct expansion {
    void (*visit)(const char *name, void *data);
    void *data;
    char name[MAX_NAME_BYTES + 1];
};

/* Continues a name that has `length` bytes so far, and returns the end of its item. */
// NOLINTNEXTLINE(misc-no-recursion): once for each bracket of a name, whose length has a limit
static const char *expand(struct expansion *expansion, size_t length, const char *next)
{
    size_t plain = strcspn(next, "[, \t");
    memcpy(expansion->name + length, next, plain);
    length += plain;
    next += plain;
    if (*next != '[') {
        expansion->name[length] = '\0';
        expansion->visit(expansion->name, expansion->data);
        return next;
    }
    const char *closing = strchr(next, ']'), *end = closing;
    struct range range;
    while (next != closing && (next = read_range(next + 1, &range)))
        for (uint64_t number = range.first; number <= range.last; number++) {
            int digits = snprintf(expansion->name + length, sizeof expansion->name - length,
                                  "%0*" PRIu64, range.width, number);
            end = expand(expansion, length + (size_t)digits, closing + 1);
        }
    return end;
}

void hostlist_visit(const char *list, void (*visit)(const char *name, void *data), void *data)
{
    struct expansion expansion = {.visit = visit, .data = data};
    while (*(list += strspn(list, SEPARATORS)))
        list = expand(&expansion, 0, list);
}
