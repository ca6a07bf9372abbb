/* What limits.c, which matches rows to cells, shares with limits_fit.c. */
#ifndef MESHBW_LIMITS_STATE_H
#define MESHBW_LIMITS_STATE_H

#include <fnmatch.h>
#include <strings.h>

#include "report/json_fields.h"
#include "report/limits.h"

enum { MEMO_BITS = 12 };

/* An absent pattern is "*", and an absent unit is NULL. */
struct row {
    int line;
    const char *test, *transport, *path, *model, *unit;
    double least, most;
    bool matched;
};

/* All that decides which rows apply to a cell. */
struct cell_key {
    uint32_t test, label; /* the first label with the cell's transport and path */
    int class;            /* planned, or -1 */
    uint32_t src, dst;    /* the first endpoint with each end's model */
};

struct limits {
    const struct run *run;
    const char *file;
    size_t row_count;
    struct row *rows;
    uint32_t *like_label, *like_endpoint;
    struct memo {
        bool known;
        struct cell_key key;
        struct limit limit;
    } memos[1 << MEMO_BITS];
};

static inline const char *model_of(const struct run *run, uint32_t endpoint)
{
    return text_at(run->endpoints[endpoint].about, "model");
}

/* A model's own name may hold brackets. */
static inline bool matches(const char *pattern, const char *text)
{
    return !strcasecmp(pattern, text) || !fnmatch(pattern, text, FNM_CASEFOLD | FNM_NOESCAPE);
}

bool limit_row_names_test(const struct row *row, const struct run_test *test);
/* The unit must suit it too. */
bool limit_row_covers_test(const struct row *row, const struct run_test *test);

#endif
