#include "report/run.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/escape.h"

struct label_table {
    struct cell_label **labels; /* allocated one by one, so that none moves */
    uint32_t count, capacity;
    uint32_t *slots; /* 2 * capacity, open addressing: a label's number plus one, or 0 */
};

static uint64_t hash_label(const struct cell_label *label)
{
    const uint64_t odd = 0x9e3779b97f4a7c15;
    const char *texts[] = {label->transport, label->path, label->detail};
    uint64_t hash = label->bytes * odd;
    for (size_t i = 0; i < 3; i++)
        for (const char *next = texts[i]; *next; next++)
            hash = (hash ^ (unsigned char)*next) * odd;
    return hash >> 32;
}

static bool same_label(const struct cell_label *a, const struct cell_label *b)
{
    return a->bytes == b->bytes && !strcmp(a->transport, b->transport) &&
           !strcmp(a->path, b->path) && !strcmp(a->detail, b->detail);
}

/* The slot that holds this label, or the empty one where it belongs. */
static uint32_t *find_slot(const struct label_table *table, const struct cell_label *label)
{
    size_t mask = 2 * (size_t)table->capacity - 1;
    size_t slot = hash_label(label) & mask;
    while (table->slots[slot] && !same_label(table->labels[table->slots[slot] - 1], label))
        slot = (slot + 1) & mask;
    return &table->slots[slot];
}

static void grow_labels(struct label_table *table)
{
    table->capacity = table->capacity ? 2 * table->capacity : 16;
    table->labels = reallocate(table->labels, table->capacity, sizeof(struct cell_label *));
    free(table->slots);
    table->slots = allocate(2 * (size_t)table->capacity, sizeof *table->slots);
    for (uint32_t i = 0; i < table->count; i++)
        *find_slot(table, table->labels[i]) = i + 1;
}

/* One block holds the label and its strings. */
static struct cell_label *copy_label(const struct cell_label *label)
{
    size_t text_bytes = strlen(label->transport) + strlen(label->path) + strlen(label->detail) + 3;
    struct cell_label *copy = allocate(1, sizeof *copy + text_bytes);
    char *transport = (char *)(copy + 1);
    char *path = stpcpy(transport, label->transport) + 1;
    char *detail = stpcpy(path, label->path) + 1;
    stpcpy(detail, label->detail);
    *copy = (struct cell_label){transport, path, detail, label->bytes};
    return copy;
}

uint32_t run_label(struct run *run, const struct cell_label *label)
{
    struct label_table *table = run->labels;
    if (table->count == table->capacity)
        grow_labels(table);
    uint32_t *slot = find_slot(table, label);
    if (!*slot) {
        table->labels[table->count++] = copy_label(label);
        *slot = table->count;
    }
    return *slot - 1;
}

const struct cell_label *run_label_at(const struct run *run, uint32_t number)
{
    return run->labels->labels[number];
}

uint32_t run_label_count(const struct run *run)
{
    return run->labels->count;
}

static void *allocate_json(size_t size)
{
    return reallocate(nullptr, 1, size);
}

struct run *run_new(uint32_t endpoint_count)
{
    /* Jansson would otherwise drop a value that it has no memory for. */
    json_set_alloc_funcs(allocate_json, free);
    struct run *run = allocate(1, sizeof *run);
    run->about = json_object();
    run->notes = json_array();
    run->endpoint_count = run->pairs.endpoint_count = endpoint_count;
    run->endpoints = allocate(endpoint_count, sizeof *run->endpoints);
    for (uint32_t i = 0; i < endpoint_count; i++)
        run->endpoints[i].about = json_object();
    run->paths.classes = json_array();
    run->paths.resources = json_array();
    run->labels = allocate(1, sizeof *run->labels);
    run_label(run, &(struct cell_label){"", "", "", 0});
    return run;
}

void run_free(struct run *run)
{
    if (!run)
        return;
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        free(run->endpoints[i].host);
        free(run->endpoints[i].device);
        json_decref(run->endpoints[i].about);
    }
    for (uint32_t i = 0; i < run->test_count; i++) {
        free(run->tests[i]->name);
        free(run->tests[i]->cells);
        free(run->tests[i]->turns);
        json_decref(run->tests[i]->parameters);
        free(run->tests[i]);
    }
    for (uint32_t i = 0; i < run->labels->count; i++)
        free(run->labels->labels[i]);
    free(run->labels->labels);
    free(run->labels->slots);
    free(run->labels);
    json_decref(run->paths.classes);
    json_decref(run->paths.resources);
    free(run->paths.class_of);
    free(run->paths.first_resource);
    free(run->paths.resource_ids);
    json_decref(run->about);
    json_decref(run->notes);
    json_decref(run->verdict);
    pair_set_free(&run->pairs);
    free(run->endpoints);
    free(run->tests);
    free(run);
}

static void renumber_cells(struct run_test *test, const struct pair_set *old,
                           const struct pair_set *new)
{
    struct cell *cells = allocate(pair_set_size(new), sizeof *cells);
    uint16_t *turns = test->turns ? allocate(pair_set_size(new), sizeof *turns) : nullptr;
    for (size_t i = 0; i < pair_set_size(old); i++) {
        size_t number = pair_set_find(new, pair_set_at(old, i));
        cells[number] = test->cells[i];
        if (turns)
            turns[number] = test->turns[i];
    }
    free(test->cells);
    free(test->turns);
    test->cells = cells;
    test->turns = turns;
}

/* The old pairs keep their order, so the list of resources stays as it is. */
static void renumber_paths(struct run_paths *paths, const struct pair_set *old,
                           const struct pair_set *new)
{
    int8_t *class_of = allocate(pair_set_size(new), sizeof *class_of);
    uint32_t *first_resource = allocate(pair_set_size(new) + 1, sizeof *first_resource);
    for (size_t i = 0; i < pair_set_size(new); i++) {
        size_t before = pair_set_find(old, pair_set_at(new, i));
        class_of[i] = (int8_t)(before == NO_PAIR ? -1 : paths->class_of[before]);
        first_resource[i + 1] =
            before == NO_PAIR ? first_resource[i] : paths->first_resource[before + 1];
    }
    free(paths->class_of);
    free(paths->first_resource);
    paths->class_of = class_of;
    paths->first_resource = first_resource;
}

void run_add_pairs(struct run *run, const struct pair *pairs, size_t count)
{
    struct pair_set grown = pair_set_with(&run->pairs, pairs, count);
    for (uint32_t i = 0; i < run->test_count; i++)
        if (!run->tests[i]->within_endpoint)
            renumber_cells(run->tests[i], &run->pairs, &grown);
    if (run->paths.class_of)
        renumber_paths(&run->paths, &run->pairs, &grown);
    pair_set_free(&run->pairs);
    run->pairs = grown;
}

size_t run_cell_count(const struct run *run, const struct run_test *test)
{
    return test->within_endpoint ? run->endpoint_count : pair_set_size(&run->pairs);
}

struct pair run_cell_pair(const struct run *run, const struct run_test *test, size_t index)
{
    return test->within_endpoint ? (struct pair){(uint32_t)index, (uint32_t)index}
                                 : pair_set_at(&run->pairs, index);
}

struct cell *run_cell(const struct run *run, const struct run_test *test, uint32_t src,
                      uint32_t dst)
{
    if (test->within_endpoint)
        return src == dst ? &test->cells[src] : nullptr;
    size_t number = pair_set_find(&run->pairs, (struct pair){src, dst});
    return number == NO_PAIR ? nullptr : &test->cells[number];
}

struct run_test *run_adopt_test(struct run *run, const char *name, enum unit unit,
                                bool within_endpoint, struct cell *cells)
{
    struct run_test *test = allocate(1, sizeof *test);
    *test = (struct run_test){.name = copy_text(name),
                              .unit = unit,
                              .within_endpoint = within_endpoint,
                              .cells = cells,
                              .parameters = json_object()};
    run->tests = reallocate(run->tests, run->test_count + 1, sizeof(struct run_test *));
    run->tests[run->test_count++] = test;
    return test;
}

struct run_test *run_add_test(struct run *run, const char *name, enum unit unit,
                              bool within_endpoint)
{
    struct run_test *test = run_adopt_test(run, name, unit, within_endpoint, nullptr);
    size_t count = run_cell_count(run, test);
    test->cells = allocate(count, sizeof *test->cells);
    for (size_t i = 0; i < count; i++)
        test->cells[i].status = CELL_NOT_RUN;
    for (uint32_t i = 0; !within_endpoint && !run->pairs.listed && i < run->endpoint_count; i++)
        run_cell(run, test, i, i)->status = CELL_ABSENT;
    return test;
}

void run_set_turn(const struct run *run, struct run_test *test, size_t index, uint16_t turn)
{
    if (!test->turns)
        test->turns = allocate(run_cell_count(run, test), sizeof *test->turns);
    test->turns[index] = turn;
}

struct run_test *run_find_test(const struct run *run, const char *name)
{
    for (uint32_t i = 0; i < run->test_count; i++)
        if (!strcasecmp(run->tests[i]->name, name))
            return run->tests[i];
    return nullptr;
}

char *run_endpoint_name(const struct run *run, uint32_t endpoint)
{
    const struct run_endpoint *named = &run->endpoints[endpoint];
    const char *device = named->device ? named->device : "?";
    return format_text("%s%s%s", named->host ? named->host : "?", *device ? " " : "", device);
}

void run_note(struct run *run, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text_list(format, arguments);
    va_end(arguments);
    json_t *note = run_text(text);
    free(text);
    bool known = false;
    for (size_t i = 0; !known && i < json_array_size(run->notes); i++)
        known = json_equal(note, json_array_get(run->notes, i));
    if (!known)
        json_array_append(run->notes, note);
    json_decref(note);
}

const char *cell_status_name(enum cell_status status)
{
    static const char *const names[CELL_STATUS_COUNT] = {
        [CELL_ABSENT] = "absent",           [CELL_OK] = "ok",           [CELL_TIMEOUT] = "timeout",
        [CELL_UNREACHABLE] = "unreachable", [CELL_CORRUPT] = "corrupt", [CELL_FAILED] = "failed",
        [CELL_UNSUPPORTED] = "unsupported", [CELL_NOT_RUN] = "not_run",
    };
    return names[status];
}

enum cell_status cell_status_named(const char *name, size_t length)
{
    for (int status = CELL_OK; status < CELL_STATUS_COUNT; status++)
        if (!strncasecmp(name, cell_status_name(status), length) &&
            !cell_status_name(status)[length])
            return status;
    return CELL_ABSENT;
}

bool cell_status_is_fault(enum cell_status status)
{
    return status == CELL_TIMEOUT || status == CELL_UNREACHABLE || status == CELL_CORRUPT ||
           status == CELL_FAILED;
}

const char *unit_name(enum unit unit)
{
    return unit == UNIT_GBPS ? "GB/s" : "us";
}

json_t *run_text(const char *text)
{
    char *valid = escape_text(text, KEEP_UTF8);
    json_t *string = allocated(json_string(valid));
    free(valid);
    return string;
}
