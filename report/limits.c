#include "report/limits.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/criteria.h"
#include "report/lines.h"

enum { MEMO_BITS = 12, LIST_BYTES = 300 };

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

static const struct limit NO_LIMIT = {-INFINITY, INFINITY, 0, 0};

static const char *text_of(const json_t *object, const char *key, const char *otherwise)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : otherwise;
}

static const char *model_of(const struct run *run, uint32_t endpoint)
{
    return text_of(run->endpoints[endpoint].about, "model", "");
}

/* ---- Matching ---- */

/* A model's own name may hold brackets. */
static bool matches(const char *pattern, const char *text)
{
    return !strcasecmp(pattern, text) || !fnmatch(pattern, text, FNM_CASEFOLD | FNM_NOESCAPE);
}

/* A test is PATTERN_OPERATION, and then maybe _ENGINE. */
static bool names_test(const struct row *row, const struct run_test *test)
{
    const char *last = strrchr(test->name, '_');
    bool has_engine = last && last != strchr(test->name, '_');
    char stem[128];
    snprintf(stem, sizeof stem, "%.*s", has_engine ? (int)(last - test->name) : 0, test->name);
    return matches(row->test, test->name) ||
           matches(row->test, text_of(test->parameters, "kind", stem));
}

static bool covers_test(const struct row *row, const struct run_test *test)
{
    return (!row->unit || !strcmp(row->unit, unit_name(test->unit))) && names_test(row, test);
}

static bool covers_cell(const struct run *run, const struct row *row, const struct cell_key *key)
{
    const struct cell_label *label = run_label_at(run, key->label);
    const json_t *class = json_array_get(run->paths.classes, (size_t)key->class);
    const char *transport = *label->transport ? label->transport : text_of(class, "transport", "");
    return covers_test(row, run->tests[key->test]) && matches(row->transport, transport) &&
           (matches(row->path, label->path) || matches(row->path, text_of(class, "class", ""))) &&
           matches(row->model, model_of(run, key->src)) &&
           matches(row->model, model_of(run, key->dst));
}

static struct limit tightest(struct limits *limits, const struct cell_key *key)
{
    struct limit limit = NO_LIMIT;
    for (struct row *row = limits->rows; row < limits->rows + limits->row_count; row++) {
        if (!covers_cell(limits->run, row, key))
            continue;
        row->matched = true;
        if (row->least > limit.least)
            limit.least = row->least, limit.least_line = row->line;
        if (row->most < limit.most)
            limit.most = row->most, limit.most_line = row->line;
    }
    return limit;
}

struct limit limits_for(struct limits *limits, uint32_t test, size_t cell)
{
    if (!limits || limits->run->tests[test]->cells[cell].status == CELL_ABSENT)
        return NO_LIMIT;
    const struct run *run = limits->run;
    const struct run_test *results = run->tests[test];
    struct pair pair = run_cell_pair(run, results, cell);
    struct cell_key key = {
        test, limits->like_label[results->cells[cell].label],
        run->paths.class_of && !results->within_endpoint ? run->paths.class_of[cell] : -1,
        limits->like_endpoint[pair.src], limits->like_endpoint[pair.dst]};
    const uint32_t parts[] = {key.test, key.label, (uint32_t)key.class, key.src, key.dst};
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        hash = (hash + parts[i]) * 0x9e3779b97f4a7c15;
    struct memo *memo = &limits->memos[hash >> (64 - MEMO_BITS)];
    if (!memo->known || memcmp(&memo->key, &key, sizeof key) != 0)
        *memo = (struct memo){true, key, tightest(limits, &key)};
    return memo->limit;
}

/* ---- Reading them from the run ---- */

static uint32_t first_with(json_t *seen, const char *text, uint32_t index)
{
    if (!json_object_get(seen, text))
        json_object_set_new_nocheck(seen, text, json_integer(index));
    return (uint32_t)json_integer_value(json_object_get(seen, text));
}

static void find_likes(struct limits *limits)
{
    const struct run *run = limits->run;
    json_t *seen = json_object();
    limits->like_endpoint = allocate(run->endpoint_count, sizeof *limits->like_endpoint);
    for (uint32_t i = 0; i < run->endpoint_count; i++)
        limits->like_endpoint[i] = first_with(seen, model_of(run, i), i);
    json_object_clear(seen);
    limits->like_label = allocate(run_label_count(run), sizeof *limits->like_label);
    for (uint32_t i = 0; i < run_label_count(run); i++) {
        const struct cell_label *label = run_label_at(run, i);
        char *route = format_text("%s\n%s", label->transport, label->path);
        limits->like_label[i] = first_with(seen, route, i);
        free(route);
    }
    json_decref(seen);
}

static struct row row_of(const json_t *stored)
{
    const json_t *least = json_object_get(stored, "min"), *most = json_object_get(stored, "max");
    return (struct row){
        .line = (int)json_integer_value(json_object_get(stored, "line")),
        .test = text_of(stored, "test", "*"),
        .transport = text_of(stored, "transport", "*"),
        .path = text_of(stored, "path", "*"),
        .model = text_of(stored, "model", "*"),
        .unit = text_of(stored, "unit", NULL),
        .least = json_is_number(least) ? json_number_value(least) : -INFINITY,
        .most = json_is_number(most) ? json_number_value(most) : INFINITY,
    };
}

struct limits *limits_of(const struct run *run)
{
    const json_t *stored = criteria_get(run, "limits"), *rows = json_object_get(stored, "rows");
    if (!json_array_size(rows))
        return NULL;
    struct limits *limits = allocate(1, sizeof *limits);
    limits->run = run;
    limits->file = text_of(stored, "file", "the limits");
    limits->row_count = json_array_size(rows);
    limits->rows = allocate(limits->row_count, sizeof *limits->rows);
    for (size_t i = 0; i < limits->row_count; i++)
        limits->rows[i] = row_of(json_array_get(rows, i));
    find_likes(limits);
    return limits;
}

void limits_free(struct limits *limits)
{
    if (!limits)
        return;
    free(limits->rows);
    free(limits->like_label);
    free(limits->like_endpoint);
    free(limits);
}

const char *limits_file(const struct limits *limits)
{
    return limits->file;
}

/* ---- Rows that match nothing ---- */

/* What the run has of one column, for a message, and whether the row's pattern matches any. */
struct choices {
    const char *pattern;
    bool matched;
    char list[LIST_BYTES];
};

static void offer(struct choices *choices, const char *text)
{
    choices->matched |= matches(choices->pattern, text);
    char quoted[LIST_BYTES];
    size_t used = strlen(choices->list);
    snprintf(quoted, sizeof quoted, "'%s'", text);
    if (*text && !strstr(choices->list, quoted))
        snprintf(choices->list + used, LIST_BYTES - used, "%s%s", used ? ", " : "", quoted);
}

static bool refuse(const struct limits *limits, const struct row *row, const char *column,
                   const struct choices *choices, char why[WHY_BYTES])
{
    return explain_line(why, limits->file, (size_t)row->line,
                        "the %s '%s' matches nothing in this run, which has %s; correct the row "
                        "or remove it",
                        column, choices->pattern,
                        *choices->list ? choices->list : "none on record");
}

static bool fit_test(const struct limits *limits, const struct row *row, char why[WHY_BYTES])
{
    struct choices names = {.pattern = row->test};
    const struct run_test *named = NULL, *covered = NULL;
    for (uint32_t t = 0; t < limits->run->test_count; t++) {
        const struct run_test *test = limits->run->tests[t];
        offer(&names, test->name);
        named = names_test(row, test) ? test : named;
        if (!covers_test(row, test))
            continue;
        if (covered && covered->unit != test->unit)
            return explain_line(why, limits->file, (size_t)row->line,
                                "'%s' matches %s, in %s, and %s, in %s; give the row a unit",
                                row->test, covered->name, unit_name(covered->unit), test->name,
                                unit_name(test->unit));
        covered = test;
    }
    if (!named)
        return refuse(limits, row, "test", &names, why);
    return covered || explain_line(why, limits->file, (size_t)row->line,
                                   "the unit does not suit %s, which is measured in %s",
                                   named->name, unit_name(named->unit));
}

/* In these classes a library picks the route, and a cell names it only once it is measured. */
static void offer_later_paths(struct choices *paths, const char *class)
{
    static const char *const routes[] = {"shm", "tcp", "rdma", "cuda_ipc", "library", "other"};
    if (strcmp(class, "network") != 0 && strcmp(class, "shm") != 0)
        return;
    char first_lane[LIST_BYTES];
    snprintf(first_lane, sizeof first_lane, "%.*s", (int)strcspn(paths->pattern, "+"),
             paths->pattern);
    for (size_t i = 0; i < sizeof routes / sizeof *routes; i++)
        paths->matched |= matches(first_lane, routes[i]);
}

static bool fit_route(const struct limits *limits, const struct row *row, bool ended,
                      char why[WHY_BYTES])
{
    const struct run *run = limits->run;
    struct choices transports = {.pattern = row->transport}, paths = {.pattern = row->path};
    for (size_t i = 0; i < json_array_size(run->paths.classes); i++) {
        const json_t *class = json_array_get(run->paths.classes, i);
        offer(&transports, text_of(class, "transport", ""));
        if (!matches(row->transport, text_of(class, "transport", "")))
            continue;
        offer(&paths, text_of(class, "class", ""));
        if (!ended)
            offer_later_paths(&paths, text_of(class, "class", ""));
    }
    for (uint32_t i = 0; i < run_label_count(run); i++) {
        if (limits->like_label[i] != i)
            continue;
        const struct cell_label *label = run_label_at(run, i);
        offer(&transports, label->transport);
        if (matches(row->transport, label->transport))
            offer(&paths, label->path);
    }
    if (!transports.matched)
        return refuse(limits, row, "transport", &transports, why);
    return paths.matched || refuse(limits, row, "path", &paths, why);
}

static bool fit_model(const struct limits *limits, const struct row *row, char why[WHY_BYTES])
{
    struct choices models = {.pattern = row->model};
    for (uint32_t i = 0; i < limits->run->endpoint_count; i++)
        if (limits->like_endpoint[i] == i)
            offer(&models, model_of(limits->run, i));
    return models.matched || refuse(limits, row, "model", &models, why);
}

/* `ended`: no more cells will be measured, and match_cells() has been called. */
static bool fit_row(const struct limits *limits, const struct row *row, bool ended,
                    char why[WHY_BYTES])
{
    if (!fit_test(limits, row, why))
        return false;
    if (row->matched)
        return true;
    return fit_route(limits, row, ended, why) && fit_model(limits, row, why) &&
           (!ended || explain_line(why, limits->file, (size_t)row->line,
                                   "no cell of '%s' has this transport and path, with this model "
                                   "at both ends; correct the row or remove it",
                                   row->test));
}

/* Stops as soon as every row has met a cell. */
static void match_cells(struct limits *limits)
{
    const struct run *run = limits->run;
    for (uint32_t t = 0; t < run->test_count; t++) {
        size_t next = 0, count = run_cell_count(run, run->tests[t]);
        for (const struct row *row = limits->rows; row < limits->rows + limits->row_count; row++)
            if (covers_test(row, run->tests[t]))
                while (!row->matched && next < count)
                    limits_for(limits, t, next++);
    }
}

json_t *limits_unmatched(struct limits *limits)
{
    json_t *unmatched = json_array();
    if (!limits)
        return unmatched;
    match_cells(limits);
    char why[WHY_BYTES];
    for (const struct row *row = limits->rows; row < limits->rows + limits->row_count; row++)
        if (!row->matched && !fit_row(limits, row, true, why))
            json_array_append_new(
                unmatched, json_pack("{si so}", "line", row->line, "message", run_text(why)));
    return unmatched;
}

bool limits_fit(const struct run *run, char why[WHY_BYTES])
{
    struct limits *limits = limits_of(run);
    if (!limits)
        return true;
    /* Without a plan, as from a bare cells.csv, the cells are all that there is. */
    bool ended = run->complete || !json_array_size(run->paths.classes), fits = true;
    if (ended)
        match_cells(limits);
    for (size_t i = 0; fits && i < limits->row_count; i++)
        fits = fit_row(limits, &limits->rows[i], ended, why);
    limits_free(limits);
    return fits;
}
