/* Finds the rows of a limits file that match nothing, and says why. */
#include <string.h>

#include "report/limits_state.h"
#include "report/lines.h"

enum { LIST_BYTES = 300 };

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
    const struct run_test *named = nullptr, *covered = nullptr;
    for (uint32_t t = 0; t < limits->run->test_count; t++) {
        const struct run_test *test = limits->run->tests[t];
        offer(&names, test->name);
        named = limit_row_names_test(row, test) ? test : named;
        if (!limit_row_covers_test(row, test))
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
        offer(&transports, text_at(class, "transport"));
        if (!matches(row->transport, text_at(class, "transport")))
            continue;
        offer(&paths, text_at(class, "class"));
        if (!ended)
            offer_later_paths(&paths, text_at(class, "class"));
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
            if (limit_row_covers_test(row, run->tests[t]))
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
