#include "tests/unit/report/made_up.h"

#include <string.h>

#include "report/verdict.h"
#include "report/verdict/tools.h"
#include "tests/unit/report/fixture.h"

double made_up_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return scramble(*state) / 4294967296.0;
}

static double normal(uint64_t *state)
{
    double radius = sqrt(-2 * log(1 - made_up_random(state)));
    return radius * cos(2 * M_PI * made_up_random(state));
}

static bool holds(struct range range, uint32_t endpoint)
{
    return endpoint >= range.first && endpoint <= range.last;
}

/* Returns the share of the healthy rate. */
static double apply_plants(const struct made_up *cluster, struct pair pair, struct cell *cell)
{
    double share = 1;
    for (const struct plant *one = cluster->plants; one < cluster->plants + MOST_PLANTS; one++) {
        int hits = (holds(one->src, pair.src) && holds(one->dst, pair.dst)) +
                   (one->both_ways && holds(one->src, pair.dst) && holds(one->dst, pair.src));
        if (hits && one->status)
            cell->status = one->status;
        else if (hits && one->factor > 0)
            share = cluster->product || one->factor > 1 ? share * pow(one->factor, hits)
                                                        : fmin(share, one->factor);
    }
    return share;
}

static void add_test(struct run *run, const struct made_up *cluster, const char *name,
                     enum unit unit, const double *rows, uint64_t *state)
{
    struct run_test *test = run_add_test(run, name, unit, false);
    const char *path = cluster->path ? cluster->path : "nvlink";
    uint32_t label = run_label(run, &(struct cell_label){"made-up", path, "", 64 << 20});
    double scatter = cluster->scatter > 0 ? cluster->scatter : 0.005;
    for (struct pair_walk at = {.set = &run->pairs}; pair_walk_next(&at);) {
        struct cell *cell = &test->cells[at.number];
        if (cell->status == CELL_ABSENT)
            continue;
        *cell = (struct cell){.label = label, .status = CELL_OK};
        double share = apply_plants(cluster, at.pair, cell), doubt = 0.005;
        /* A narrower real link hardly delays eight bytes. */
        if (unit == UNIT_MICROSECONDS && !cluster->product)
            share = 1;
        share *= exp(scatter * normal(state) + rows[at.pair.src]);
        if (made_up_random(state) < cluster->hiccups) {
            double loss = 0.15 * pow(made_up_random(state), 2);
            share *= 1 - loss;
            doubt += loss * made_up_random(state);
        }
        cell->value = (float)(unit == UNIT_GBPS ? 400 * share : 1 / share);
        cell->uncertainty = (float)(cell->value * doubt);
    }
}

/* Each shift gives every endpoint two partners. */
static void list_pairs(struct run *run, uint32_t partners, uint64_t *state)
{
    uint32_t count = run->endpoint_count, shifts = partners / 2, span = (count / 2 - 1) / shifts;
    struct pair *pairs = allocate((size_t)count * shifts, sizeof *pairs);
    for (uint32_t s = 0; s < shifts; s++) {
        uint32_t shift = 1 + s * span + (uint32_t)(made_up_random(state) * span);
        for (uint32_t i = 0; i < count; i++)
            pairs[(size_t)s * count + i] = (struct pair){i, (i + shift) % count};
    }
    run_add_pairs(run, pairs, (size_t)count * shifts);
    free(pairs);
}

struct run *made_up_run(const struct made_up *cluster)
{
    uint64_t state = cluster->seed;
    struct run *run = fixture_run(cluster->endpoints, cluster->per_host ? cluster->per_host : 1);
    if (cluster->partners)
        list_pairs(run, cluster->partners, &state);
    double *rows = allocate(cluster->endpoints, sizeof *rows);
    for (uint32_t i = 0; i < cluster->endpoints; i++)
        rows[i] = cluster->row_scatter * normal(&state);
    add_test(run, cluster, "mesh_write", UNIT_GBPS, rows, &state);
    if (!cluster->write_only) {
        add_test(run, cluster, "mesh_read", UNIT_GBPS, rows, &state);
        add_test(run, cluster, "mesh_latency", UNIT_MICROSECONDS, rows, &state);
    }
    free(rows);
    return run;
}

static char *line_of(const json_t *finding)
{
    char *line = format_text("%s %s %s", text_at(finding, "kind"), text_at(finding, "scope"),
                             text_at(finding, "direction"));
    const json_t *ids = json_object_get(finding, "endpoints");
    bool is_link = !strcmp(text_at(finding, "scope"), "link");
    size_t count = strcmp(text_at(finding, "scope"), "fabric") ? json_array_size(ids) : 0;
    for (size_t i = 0, end; i < count; i = end) {
        int first = (int)json_integer_value(json_array_get(ids, i)), last = first;
        for (end = i + 1;
             !is_link && end < count && json_integer_value(json_array_get(ids, end)) == last + 1;
             end++)
            last++;
        append_text(&line, i ? "," : " ", "%d", first);
        if (last > first)
            append_text(&line, "-", "%d", last);
    }
    if (json_is_true(json_object_get(finding, "ambiguous")))
        append_text(&line, "", "?");
    return line;
}

static int by_text(const void *left, const void *right)
{
    return strverscmp(*(char *const *)left, *(char *const *)right);
}

const char *made_up_list(const json_t *verdict, const char *severity)
{
    static char *text;
    const json_t *findings = json_object_get(verdict, "findings");
    char **lines = allocate(json_array_size(findings), sizeof *lines);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(findings); i++)
        if (!strcmp(text_at(json_array_get(findings, i), "severity"), severity))
            lines[count++] = line_of(json_array_get(findings, i));
    qsort(lines, count, sizeof *lines, by_text);
    free(text);
    text = nullptr;
    for (size_t i = 0; i < count; i++) {
        append_text(&text, "; ", "%s", lines[i]);
        free(lines[i]);
    }
    free(lines);
    return text ? text : "";
}

const char *made_up_findings(struct run *run, const char *severity)
{
    verdict_judge(run);
    return made_up_list(run->verdict, severity);
}
