/* Judges figures against what the hardware states, and against the site's limits. */
#include <string.h>

#include "report/limits.h"
#include "report/verdict/judge.h"

/* A device's clock and a stated rate are each a little off. */
static const double LIMIT_MARGIN = 1.01;

/* Among thousands of cells, some lie outside their 95% interval. */
static const double FLOOR_DOUBTS = 2;

enum { EXPECTATION_SAMPLE = 255 };

/* One endpoint's rating on one path. Without one, `limit` is 0. */
struct rating {
    double limit, expected, floor, least_bytes;
    const char *basis;
};

struct rated_path {
    const char *name;
    struct rating *of_endpoint;
    /* Of the cells that have an expected figure. */
    size_t count;
    float figures[EXPECTATION_SAMPLE];
    struct rating highest;
};

enum bound { BELOW_FLOOR, ABOVE_RATING, WORSE_THAN_LIMIT, BETTER_THAN_LIMIT };

struct pass {
    struct judge *judge;
    uint32_t test_number;
    const struct run_test *test;
    struct limits *limits;
    struct rated_path *paths;
    size_t path_count;
    uint32_t *path_of_label; /* plus one; 0 when nothing rates it */
    enum bound bound;
};

/* An entry for the test's own engine outranks one for any. */
static void read_rating(struct pass *pass, json_t *numbers, uint32_t endpoint, const json_t *entry)
{
    const char *engine = text_at(entry, "engine");
    if (*engine && strcmp(engine, text_at(pass->test->parameters, "engine")) != 0)
        return;
    uint32_t number = number_name(numbers, text_at(entry, "path"));
    if (number >= MAX_LAYERS)
        return;
    if (!pass->paths || number == pass->path_count) {
        pass->paths = grow_by_one(pass->paths, pass->path_count++, sizeof *pass->paths);
        pass->paths[number] = (struct rated_path){
            .name = text_at(entry, "path"),
            .of_endpoint = allocate(pass->judge->run->endpoint_count, sizeof(struct rating))};
    }
    /* A size that meshbw chose is on the plateau, however small: a slow link gets there early. */
    bool user_sized = json_object_get(json_object_get(pass->judge->run->about, "options"), "bytes");
    struct rating *rating = &pass->paths[number].of_endpoint[endpoint];
    if (*engine || !rating->basis)
        *rating = (struct rating){
            number_at(entry, "limit"), number_at(entry, "expected"), number_at(entry, "floor"),
            user_sized ? number_at(entry, "least_bytes") : 0, text_at(entry, "basis")};
}

static void read_ratings(struct pass *pass)
{
    const struct run *run = pass->judge->run;
    json_t *numbers = json_object();
    for (uint32_t i = 0; pass->test->unit == UNIT_GBPS && i < run->endpoint_count; i++) {
        const json_t *ratings = json_object_get(run->endpoints[i].about, "ratings");
        for (size_t r = 0; r < json_array_size(ratings); r++)
            read_rating(pass, numbers, i, json_array_get(ratings, r));
    }
    pass->path_of_label = allocate(run_label_count(run), sizeof *pass->path_of_label);
    for (uint32_t i = 0; i < run_label_count(run); i++) {
        const json_t *number = json_object_get(numbers, run_label_at(run, i)->path);
        if (number && json_integer_value(number) < MAX_LAYERS)
            pass->path_of_label[i] = (uint32_t)json_integer_value(number) + 1;
    }
    json_decref(numbers);
}

/* The lower of the two ends'. One end can bound a figure, but both must promise one. */
static struct rating rating_at(const struct pass *pass, const struct cell *cell, struct pair pair)
{
    /* Within a host, a library's traffic may be looped back before it reaches the port. */
    const char *path = run_label_at(pass->judge->run, cell->label)->path;
    if (!pass->path_of_label[cell->label] || (parts_share_host(&pass->judge->parts, pair) &&
                                              (!strcmp(path, "tcp") || !strcmp(path, "rdma"))))
        return (struct rating){0};
    const struct rating *all = pass->paths[pass->path_of_label[cell->label] - 1].of_endpoint;
    const struct rating *a = &all[pair.src], *b = &all[pair.dst];
    struct rating rating = b->limit <= 0 || (a->limit > 0 && a->limit < b->limit) ? *a : *b;
    bool is_large = (double)run_label_at(pass->judge->run, cell->label)->bytes >=
                    (a->least_bytes > b->least_bytes ? a->least_bytes : b->least_bytes);
    rating.expected = !is_large ? 0 : a->expected < b->expected ? a->expected : b->expected;
    rating.floor = !is_large ? 0 : a->floor < b->floor ? a->floor : b->floor;
    return rating;
}

static bool is_floor(const struct pass *pass)
{
    return (pass->bound == WORSE_THAN_LIMIT) == (pass->test->unit == UNIT_GBPS);
}

static enum mark mark_at(const struct pass *pass, const struct pair_walk *at)
{
    const struct cell *cell = &pass->test->cells[at->number];
    if (cell->status != CELL_OK ||
        judge_is_excused(pass->judge, pass->test->within_endpoint, at->number, HARM_SLOWNESS) ||
        judge_is_unstable(pass->judge, pass->test->within_endpoint, at->number))
        return MARK_NONE;
    if (pass->bound >= WORSE_THAN_LIMIT) {
        struct limit limit = limits_for(pass->limits, pass->test_number, at->number);
        if (!(is_floor(pass) ? limit.least_line : limit.most_line))
            return MARK_NONE;
        bool breaks =
            is_floor(pass) ? cell->value<(float)limit.least : cell->value>(float) limit.most;
        return breaks ? MARK_BAD : MARK_GOOD;
    }
    struct rating rating = rating_at(pass, cell, at->pair);
    if ((pass->bound == BELOW_FLOOR ? rating.floor : rating.limit) <= 0)
        return MARK_NONE;
    float doubt = fmaxf(cell->uncertainty, 0); /* which may be unknown */
    bool breaks = pass->bound == BELOW_FLOOR ? cell->value + FLOOR_DOUBTS * doubt < rating.floor
                                             : cell->value - doubt > rating.limit * LIMIT_MARGIN;
    return breaks ? MARK_BAD : MARK_GOOD;
}

static json_t *reading_at(const struct pass *pass, struct pair pair)
{
    const struct cell *cell = run_cell(pass->judge->run, pass->test, pair.src, pair.dst);
    double expected = 0;
    char *basis = nullptr;
    if (pass->bound >= WORSE_THAN_LIMIT) {
        struct limit limit =
            limits_for(pass->limits, pass->test_number, (size_t)(cell - pass->test->cells));
        expected = is_floor(pass) ? limit.least : limit.most;
        basis = format_text("the %s on line %d of %s", is_floor(pass) ? "floor" : "ceiling",
                            is_floor(pass) ? limit.least_line : limit.most_line,
                            limits_file(pass->limits));
    } else {
        struct rating rating = rating_at(pass, cell, pair);
        expected = pass->bound == BELOW_FLOOR ? rating.expected : rating.limit;
        basis = format_text("the %s %s", pass->bound == BELOW_FLOOR ? "figure for" : "limit of",
                            rating.basis);
    }
    json_t *reading = judge_reading(pass->test, cell->value, expected, basis);
    free(basis);
    return reading;
}

static void add_cause(const struct pass *pass, struct cause *cause)
{
    bool is_slow = pass->bound == BELOW_FLOOR || pass->bound == WORSE_THAN_LIMIT;
    struct pair pair = cause->samples[0];
    struct finding finding =
        judge_finding(pass->judge, is_slow ? KIND_SLOW : KIND_IMPOSSIBLE, cause, pass->test);
    finding.absolute = true;
    json_array_append_new(finding.readings, reading_at(pass, pair));
    finding_doubt(&finding, is_slow ? judge_doubt(pass->judge, pass->test, pair) : nullptr);
    pass->judge->floor_in_doubt |= !finding.fault;
    findings_add(&pass->judge->findings, finding);
}

static void explain_bound(struct pass *pass, enum bound bound)
{
    pass->bound = bound;
    struct evidence evidence = judge_evidence(pass->judge, pass->test->within_endpoint);
    for (struct pair_walk at = {.set = evidence.pairs}; pair_walk_next(&at);) {
        enum mark mark = mark_at(pass, &at);
        if (mark == MARK_NONE)
            continue;
        pass->judge->speeds_judged |= bound != ABOVE_RATING;
        evidence.clues[at.number] = clue_of(mark == MARK_BAD, judge_layer_of(pass->judge, &at));
    }
    struct cause_list causes = causes_find(&pass->judge->parts, &evidence);
    for (size_t i = 0; i < causes.count; i++)
        add_cause(pass, &causes.items[i]);
    causes_free(&causes);
}

static void record_expectations(struct pass *pass)
{
    const struct pair_set *pairs = judge_pairs(pass->judge, pass->test->within_endpoint);
    size_t too_small = 0;
    for (struct pair_walk at = {.set = pairs}; pair_walk_next(&at);) {
        const struct cell *cell = &pass->test->cells[at.number];
        if (cell->status != CELL_OK || !pass->path_of_label[cell->label])
            continue;
        struct rated_path *path = &pass->paths[pass->path_of_label[cell->label] - 1];
        struct rating rating = rating_at(pass, cell, at.pair);
        too_small +=
            (double)run_label_at(pass->judge->run, cell->label)->bytes < rating.least_bytes;
        if (rating.expected <= 0)
            continue;
        size_t place = reservoir_place(path->count++, EXPECTATION_SAMPLE);
        if (place < EXPECTATION_SAMPLE)
            path->figures[place] = cell->value;
        if (rating.expected > path->highest.expected)
            path->highest = rating;
    }
    if (too_small)
        judge_skip(pass->judge, copy_text("the hardware's floors"),
                   "the messages are too small to reach them");
    for (struct rated_path *path = pass->paths; path < pass->paths + pass->path_count; path++) {
        if (!path->count)
            continue;
        size_t kept = path->count < EXPECTATION_SAMPLE ? path->count : EXPECTATION_SAMPLE;
        json_t *entry = judge_reading(pass->test, quantile_of(path->figures, kept, 0.5),
                                      path->highest.expected, path->highest.basis);
        json_object_update_new(entry, json_pack("{so so}", "path", run_text(path->name), "floor",
                                                figure_json(path->highest.floor)));
        json_array_append_new(pass->judge->expectations, entry);
    }
}

static void judge_test(struct pass *pass)
{
    read_ratings(pass);
    if (pass->path_count && !test_is_indirect(pass->test)) {
        record_expectations(pass);
        explain_bound(pass, BELOW_FLOOR);
    }
    if (pass->path_count)
        explain_bound(pass, ABOVE_RATING);
    if (pass->limits) {
        explain_bound(pass, WORSE_THAN_LIMIT);
        explain_bound(pass, BETTER_THAN_LIMIT);
    }
    for (size_t i = 0; i < pass->path_count; i++)
        free(pass->paths[i].of_endpoint);
    free(pass->paths);
    free(pass->path_of_label);
}

void judge_bounds(struct judge *judge)
{
    const struct run *run = judge->run;
    struct limits *limits = limits_of(run);
    for (uint32_t t = 0; t < run->test_count; t++)
        judge_test(&(struct pass){
            .judge = judge, .test_number = t, .test = run->tests[t], .limits = limits});
    json_t *unmatched = run->complete ? limits_unmatched(limits) : nullptr;
    for (size_t i = 0; i < json_array_size(unmatched); i++)
        findings_add(&judge->findings,
                     (struct finding){
                         .kind = KIND_MISSING,
                         .fault = true,
                         .cause = finding_cause(SCOPE_FABRIC, nullptr, 0),
                         .message = copy_text(text_at(json_array_get(unmatched, i), "message")),
                         .next = "Correct that row of the limits, or run the test that it names.",
                     });
    json_decref(unmatched);
    limits_free(limits);
}
