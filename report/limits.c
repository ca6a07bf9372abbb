#include "report/limits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/criteria.h"
#include "report/limits_state.h"

static const struct limit NO_LIMIT = {-INFINITY, INFINITY, 0, 0};

/* ---- Matching ---- */

/* A test is PATTERN_OPERATION, and then maybe _ENGINE. */
bool limit_row_names_test(const struct row *row, const struct run_test *test)
{
    /* A bound for every test is about what pairs get alone. */
    if (test_is_loaded(test) && strchr("*?[", *row->test))
        return false;
    const char *last = strrchr(test->name, '_');
    bool has_engine = last && last != strchr(test->name, '_');
    char stem[128];
    snprintf(stem, sizeof stem, "%.*s", has_engine ? (int)(last - test->name) : 0, test->name);
    /* A log's second measurement is NAME#2. */
    char name[sizeof stem];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(test->name, "#"), test->name);
    return matches(row->test, test->name) || matches(row->test, name) ||
           matches(row->test, text_or(test->parameters, "kind", stem));
}

bool limit_row_covers_test(const struct row *row, const struct run_test *test)
{
    return (!row->unit || !strcmp(row->unit, unit_name(test->unit))) &&
           limit_row_names_test(row, test);
}

static bool covers_cell(const struct run *run, const struct row *row, const struct cell_key *key)
{
    const struct cell_label *label = run_label_at(run, key->label);
    const json_t *class = json_array_get(run->paths.classes, (size_t)key->class);
    const char *transport = *label->transport ? label->transport : text_at(class, "transport");
    return limit_row_covers_test(row, run->tests[key->test]) &&
           matches(row->transport, transport) &&
           (matches(row->path, label->path) || matches(row->path, text_at(class, "class"))) &&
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
        .test = text_or(stored, "test", "*"),
        .transport = text_or(stored, "transport", "*"),
        .path = text_or(stored, "path", "*"),
        .model = text_or(stored, "model", "*"),
        .unit = text_or(stored, "unit", nullptr),
        .least = json_is_number(least) ? json_number_value(least) : -INFINITY,
        .most = json_is_number(most) ? json_number_value(most) : INFINITY,
    };
}

struct limits *limits_of(const struct run *run)
{
    const json_t *stored = criteria_get(run, "limits"), *rows = json_object_get(stored, "rows");
    if (!json_array_size(rows))
        return nullptr;
    struct limits *limits = allocate(1, sizeof *limits);
    limits->run = run;
    limits->file = text_or(stored, "file", "the limits");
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
