#include "report/html/maps.h"

#include <float.h>
#include <string.h>

#include "report/html/budget.h"
#include "report/run_totals.h"
#include "report/verdict/cohorts.h"

/*
 * A cell stands out beyond what its cohort's noise reaches, and beyond this share of the least loss
 * that the verdict counts. So all of a barely faulty row is coloured, and not half of it.
 */
static const double QUIET_SHARE = 0.7;
/* Noise that hides a dip in one cell does not hide it in a whole row that the verdict names. */
static const double QUIET_BLAMED = 0.02;
/* For cells that the verdict does not compare: they measure the hosts' CPUs, or compete. */
static const double QUIET_UNCOMPARED = 0.4;

struct shares {
    uint32_t pool;
    size_t spare_bytes; /* for each test */
};

static struct shares share_out(const struct run *run, size_t bytes)
{
    struct shares shares = {.pool = map_choose_pool(run, bytes - bytes / 8)};
    for (uint32_t t = 0; t < run->test_count; t++) {
        size_t taken = map_shade_bytes(run, run->tests[t], shares.pool);
        bytes -= taken < bytes ? taken : bytes;
    }
    shares.spare_bytes = run->test_count ? bytes / run->test_count : 0;
    return shares;
}

static enum look look_of_status(enum cell_status status)
{
    static const enum look looks[CELL_STATUS_COUNT] = {
        [CELL_OK] = LOOK_USUAL,
        [CELL_TIMEOUT] = LOOK_TIMEOUT,
        [CELL_UNREACHABLE] = LOOK_UNREACHABLE,
        [CELL_CORRUPT] = LOOK_CORRUPT,
        [CELL_FAILED] = LOOK_FAILED,
        [CELL_UNSUPPORTED] = LOOK_UNSUPPORTED,
        [CELL_NOT_RUN] = LOOK_NOT_RUN,
    };
    return looks[status];
}

/* A run's test, held to the figures that the verdict takes for healthy. */
struct likes {
    struct cohorts cohorts;
    float healthy[NO_COHORT], quiet[NO_COHORT];
    bool *is_slow[2]; /* by endpoint: the verdict finds that it sends [0] or receives [1] slowly */
    bool unjoined[INT8_MAX + 1]; /* by class of path */
};

static bool is_compared(const struct cohorts *cohorts, unsigned number)
{
    return cohort_is_comparable(&cohorts->items[number]) && !test_is_loaded(cohorts->test);
}

static struct reading read_beside_like(const struct map_source *source, size_t index,
                                       struct pair pair)
{
    const struct likes *likes = source->context;
    const struct cell *cell = &source->test->cells[index];
    uint8_t cohort = likes->cohorts.of_cell[index];
    struct reading reading = {look_of_status(cell->status), .plotted = cell->value,
                              .cohort = cohort};
    const int8_t *class_of = source->test->within_endpoint ? nullptr : source->run->paths.class_of;
    if (cell_status_is_fault(cell->status) && cell->status != CELL_CORRUPT && class_of &&
        class_of[index] >= 0 && likes->unjoined[class_of[index]])
        reading.look = LOOK_UNJOINED;
    if (cohort == NO_COHORT)
        return reading;
    reading.reference = likes->healthy[cohort];
    reading.loss = (float)(likes->cohorts.items[cohort].level - score_of(source->test, cell));
    bool stands_out = fabsf(reading.loss) > likes->quiet[cohort] &&
                      !(fabsf(cell->value - reading.reference) <= cell->uncertainty);
    bool is_blamed =
        (likes->is_slow[0][pair.src] || likes->is_slow[1][pair.dst]) && reading.loss > QUIET_BLAMED;
    if (stands_out || is_blamed)
        reading.look = reading.loss > 0 ? LOOK_WORSE : LOOK_BETTER;
    return reading;
}

/* Optional classes, as between rails, that carried nothing in any test. */
static void find_unjoined(const struct run *run, bool *unjoined)
{
    const json_t *classes = run->paths.classes;
    const int8_t *class_of = run->paths.class_of;
    bool any = false;
    for (size_t i = 0; class_of && i < json_array_size(classes) && i <= INT8_MAX; i++) {
        unjoined[i] = json_is_true(json_object_get(json_array_get(classes, i), "optional"));
        any |= unjoined[i];
    }
    for (uint32_t t = 0; any && t < run->test_count; t++) {
        const struct run_test *test = run->tests[t];
        for (size_t i = 0; !test->within_endpoint && i < pair_set_size(&run->pairs); i++)
            if (test->cells[i].status == CELL_OK && class_of[i] >= 0)
                unjoined[class_of[i]] = false;
    }
}

static json_t *cohorts_json(const struct run *run, const struct likes *likes)
{
    const struct cohorts *cohorts = &likes->cohorts;
    float least[NO_COHORT + 1], most[NO_COHORT + 1] = {0};
    for (unsigned i = 0; i <= NO_COHORT; i++)
        least[i] = INFINITY;
    for (size_t i = 0, count = run_cell_count(run, cohorts->test); i < count; i++) {
        float value = cohorts->test->cells[i].value;
        uint8_t cohort = cohorts->of_cell[i];
        least[cohort] = value < least[cohort] ? value : least[cohort];
        most[cohort] = value > most[cohort] ? value : most[cohort];
    }
    json_t *all = json_array();
    for (unsigned i = 0; i < cohorts->count; i++) {
        const struct cohort *one = &cohorts->items[i];
        json_array_append_new(
            all, json_pack("{so so sI sb si sb sI so so so so so}", "transport",
                           run_text(one->label->transport), "path", run_text(one->label->path),
                           "bytes", (json_int_t)one->label->bytes, "same_host", one->same_host,
                           "distance", one->distance, "judged", is_compared(cohorts, i), "cells",
                           (json_int_t)one->count, "least", figure_json(least[i]), "healthy",
                           figure_json(likes->healthy[i]), "most", figure_json(most[i]), "scatter",
                           figure_json(one->scatter), "quiet", figure_json(likes->quiet[i])));
    }
    return all;
}

static bool names_test(const json_t *finding, const struct run_test *test)
{
    const json_t *names = json_object_get(finding, "tests");
    for (size_t i = 0; i < json_array_size(names); i++)
        if (json_is_string(json_array_get(names, i)) &&
            !strcmp(json_string_value(json_array_get(names, i)), test->name))
            return true;
    return false;
}

/* By endpoint, whether it or its host is slow in this test, other than `spared` way alone. */
static bool *find_slow(const struct run *run, const struct run_test *test, const char *spared)
{
    bool *is_slow = allocate(run->endpoint_count, sizeof *is_slow);
    const json_t *findings = json_object_get(run->verdict, "findings");
    for (size_t f = 0; f < json_array_size(findings); f++) {
        const json_t *finding = json_array_get(findings, f);
        const char *scope = text_at(finding, "scope");
        if (strcmp(text_at(finding, "kind"), "slow") != 0 || !names_test(finding, test) ||
            !strcmp(text_at(finding, "direction"), spared) ||
            (strcmp(scope, "endpoint") != 0 && strcmp(scope, "host") != 0))
            continue;
        const json_t *ids = json_object_get(finding, "endpoints");
        for (size_t i = 0; i < json_array_size(ids); i++)
            is_slow[json_integer_value(json_array_get(ids, i))] = true;
    }
    return is_slow;
}

/* In standard deviations: normal noise goes further in one cell of `count` for one run in fifty. */
static double reach_of_noise(size_t count)
{
    return sqrt(2 * log(10 * (double)count));
}

static void find_likes(struct likes *likes, struct judge *judge, const struct run_test *test)
{
    /* The verdict gives flows no cohorts, but the page groups them by path all the same. */
    struct run_test unloaded = *test;
    unloaded.turns = nullptr;
    cohorts_build(&likes->cohorts, judge, &unloaded);
    likes->cohorts.test = test;
    likes->is_slow[0] = find_slow(judge->run, test, "rx");
    likes->is_slow[1] = find_slow(judge->run, test, "tx");
    for (unsigned i = 0; i < likes->cohorts.count; i++) {
        const struct cohort *one = &likes->cohorts.items[i];
        double least =
            is_compared(&likes->cohorts, i) ? QUIET_SHARE * one->least : QUIET_UNCOMPARED;
        likes->healthy[i] = (float)figure_of(test, one->level);
        likes->quiet[i] = (float)fmax(least, reach_of_noise(one->count) * one->scatter);
    }
}

static json_t *endpoint_json(uint32_t endpoint)
{
    return endpoint == NO_ENDPOINT ? nullptr : json_integer(endpoint);
}

/* {"count", "turns"}, with as many turns as fit in `*bytes`. NULL unless the test is loaded. */
static json_t *load_json(const struct run *run, const struct run_test *test, size_t *bytes)
{
    if (!test_is_loaded(test))
        return nullptr;
    struct turn_totals totals = run_totals(run, test);
    json_t *turns = json_array();
    for (size_t i = 0, kept = *bytes / 2; i < totals.count; i++) {
        const struct turn_total *one = &totals.items[i];
        json_t *turn =
            json_pack("{si si so* so* so*}", "flows", one->flows, "measured", one->measured, "src",
                      endpoint_json(one->src), "dst", endpoint_json(one->dst), "total",
                      turn_has_total(test, one) ? figure_json(one->total) : nullptr);
        size_t cost = budget_cost(turn);
        if (kept + cost > *bytes) {
            json_decref(turn);
            break;
        }
        *bytes -= cost;
        json_array_append_new(turns, turn);
    }
    free(totals.items);
    return json_pack("{si so}", "count", totals.count, "turns", turns);
}

json_t *maps_of_run(const struct run *run, const struct axis *axis, size_t bytes)
{
    struct shares shares = share_out(run, bytes);
    struct judge judge = judge_new(run);
    struct likes *likes = allocate(1, sizeof *likes);
    find_unjoined(run, likes->unjoined);
    json_t *maps = json_array();
    for (uint32_t t = 0; t < run->test_count; t++) {
        const struct run_test *test = run->tests[t];
        find_likes(likes, &judge, test);
        size_t spare_bytes = shares.spare_bytes;
        json_t *load = load_json(run, test, &spare_bytes);
        json_t *more = json_pack("{so sO* so*}", "cohorts", cohorts_json(run, likes), "sweep",
                                 json_object_get(test->parameters, "sweep"), "load", load);
        struct map_source source = {run, test, axis, read_beside_like, likes};
        json_t *map = map_json(&source, shares.pool, spare_bytes);
        json_object_update_new(map, more);
        json_array_append_new(maps, map);
        free(likes->is_slow[0]);
        free(likes->is_slow[1]);
        free(likes->cohorts.of_cell);
    }
    free(likes);
    judge_free(&judge);
    return maps;
}

struct changes {
    const struct comparison *comparison;
    const struct compared_test *test;
};

static struct reading read_beside_earlier(const struct map_source *source, size_t index,
                                          struct pair pair)
{
    const struct changes *changes = source->context;
    const struct cell *after = &source->test->cells[index];
    const struct cell *before = comparison_before(changes->comparison, changes->test, pair);
    enum change_kind kind = changes->test->kinds[index];
    struct reading reading = {.reference = before && before->status == CELL_OK ? before->value : 0};
    if (kind == CHANGE_BROKE) {
        reading.look = look_of_status(after->status);
    } else if (kind == CHANGE_NONE || !before) {
        reading.look = LOOK_NOT_RUN;
    } else if (after->status != CELL_OK) {
        reading.look = LOOK_STILL_FAILS;
    } else if (before->status != CELL_OK) {
        reading.look = LOOK_MENDED;
    } else {
        reading.look = kind == CHANGE_WORSE    ? LOOK_WORSE
                       : kind == CHANGE_BETTER ? LOOK_BETTER
                                               : LOOK_USUAL;
        reading.loss = (float)(score_of(source->test, before) - score_of(source->test, after));
        reading.plotted =
            fminf(expf(source->test->unit == UNIT_GBPS ? -reading.loss : reading.loss), FLT_MAX);
    }
    return reading;
}

json_t *maps_of_comparison(const struct comparison *comparison, const struct axis *axis,
                           size_t bytes)
{
    struct shares shares = share_out(comparison->after, bytes);
    json_t *maps = json_array();
    for (uint32_t t = 0; t < comparison->test_count; t++) {
        struct changes changes = {comparison, &comparison->tests[t]};
        struct map_source source = {comparison->after, changes.test->after, axis,
                                    read_beside_earlier, &changes};
        json_array_append_new(maps, map_json(&source, shares.pool, shares.spare_bytes));
    }
    return maps;
}
