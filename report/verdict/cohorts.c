#include "report/verdict/cohorts.h"

#include <stdlib.h>
#include <string.h>

#include "report/cause_words.h"

/* The least shortfall that counts, by what is measured. */
static const double LEAST_ONE_WAY = 0.03, LEAST_INDIRECT = 0.1, LEAST_WITHIN = 0.15,
                    LEAST_LEVELLED = 0.25, LEAST_HOST_LATENCY = 0.4;

enum { SLOTS = 1024 }; /* a power of two, well above the cohorts */

struct builder {
    struct cohorts *cohorts;
    const struct judge *judge;
    uint32_t
        *way_of_label;  /* plus one; equal for labels that differ in nothing that matters here */
    uint32_t *model_of; /* by endpoint */
    json_t *ways;
    uint8_t slots[SLOTS]; /* a cohort's number plus one */
    struct sample *samples[NO_COHORT];
};

/* A path names each kind of lane that it may use, as in "shm+tcp". */
static bool uses(const struct cell_label *label, const char *lane)
{
    return strstr(label->path, lane);
}

bool label_is_software(const struct cell_label *label)
{
    return uses(label, "tcp") || uses(label, "library") || uses(label, "network");
}

bool label_is_loopback(const struct cell_label *label)
{
    const char *lane = strstr(label->detail, "tcp/lo");
    return lane && strchr(" ;", lane[strlen("tcp/lo")]);
}

static void set_trust(struct cohort *cohort, const struct judge *judge, const struct run_test *test)
{
    const struct cell_label *label = cohort->label;
    bool is_latency = test->unit == UNIT_MICROSECONDS;
    bool by_software = label_is_software(label);
    cohort->by_software = by_software;
    bool by_rdma = uses(label, "rdma") || uses(label, "roce") || uses(label, "nic-loop") ||
                   !strncmp(label->path, "ib", strlen("ib"));
    bool host_timed =
        is_latency && !judge->pod && (by_rdma || strstr(label->detail, WORDS_PINGPONG));
    bool by_pcie = uses(label, "pcie") || uses(label, "p2p") || uses(label, "cuda_ipc");
    if ((uses(label, "shm") && !uses(label, "cuda_ipc")) || label_is_loopback(label) ||
        (by_software && (is_latency || cohort->same_host)))
        cohort->trust = TRUST_NONE;
    else if (by_pcie || (by_rdma && cohort->same_host) ||
             (host_timed && !judge->parts.groups->levels))
        cohort->trust = TRUST_LEVELLED;

    if (host_timed || (is_latency && test->within_endpoint))
        cohort->least = LEAST_HOST_LATENCY;
    else if (cohort->trust == TRUST_LEVELLED)
        cohort->least = LEAST_LEVELLED;
    else if (test->within_endpoint)
        cohort->least = LEAST_WITHIN;
    else
        cohort->least = test_is_indirect(test) ? LEAST_INDIRECT : LEAST_ONE_WAY;
}

static uint32_t way_of(struct builder *builder, uint32_t number)
{
    if (!builder->way_of_label[number]) {
        const struct cell_label *label = run_label_at(builder->judge->run, number);
        char *name = format_text("%s\n%s", label->transport, label->path);
        builder->way_of_label[number] = number_name(builder->ways, name) + 1;
        free(name);
    }
    return builder->way_of_label[number];
}

static unsigned cohort_for(struct builder *builder, const struct pair_walk *at)
{
    const struct judge *judge = builder->judge;
    struct cohorts *cohorts = builder->cohorts;
    const struct cell *cell = &cohorts->test->cells[at->number];
    const int8_t *class_of = cohorts->test->within_endpoint ? nullptr : judge->run->paths.class_of;
    bool same_host = parts_share_host(&judge->parts, at->pair);
    int distance = groups_distance(judge->parts.groups, at->pair.src, at->pair.dst);
    int likeness = distance;
    bool is_mixed = false;
    if (judge->pod && !cohorts->test->within_endpoint) {
        likeness = pod_likeness(judge->pod, at->pair);
        is_mixed = likeness == POD_UNLIKE;
        distance = is_mixed ? 0 : (int)ladder_hops(&judge->pod->routed, at->pair.src, at->pair.dst);
    }
    uint64_t key = (uint64_t)way_of(builder, cell->label) << 48 |
                   (uint64_t)builder->model_of[at->pair.src] << 33 |
                   (uint64_t)builder->model_of[at->pair.dst] << 18 | (unsigned)same_host << 16 |
                   (uint8_t)likeness << 8 | (uint8_t)(class_of ? class_of[at->number] : 0);
    size_t slot = scramble(key) % SLOTS;
    for (; builder->slots[slot]; slot = (slot + 1) % SLOTS)
        if (cohorts->items[builder->slots[slot] - 1].key == key)
            return builder->slots[slot] - 1U;
    if (cohorts->count == NO_COHORT)
        return NO_COHORT;
    struct cohort *cohort = &cohorts->items[cohorts->count];
    *cohort = (struct cohort){.key = key,
                              .label = run_label_at(judge->run, cell->label),
                              .example = at->pair,
                              .same_host = same_host,
                              .is_mixed = is_mixed,
                              .distance = distance};
    set_trust(cohort, judge, cohorts->test);
    builder->samples[cohorts->count] = allocate(1, sizeof(struct sample));
    builder->slots[slot] = (uint8_t)++cohorts->count;
    return cohorts->count - 1;
}

static void add_cell(struct builder *builder, unsigned number, const struct cell *cell)
{
    struct sample *sample = builder->samples[number];
    size_t place = reservoir_place(builder->cohorts->items[number].count++, COHORT_SAMPLE);
    if (place >= COHORT_SAMPLE)
        return;
    sample->count += place == sample->count;
    sample->scores[place] = (float)score_of(builder->cohorts->test, cell);
    sample->doubts[place] = (float)doubt_of(cell);
}

static bool is_comparable(const struct judge *judge, const struct run_test *test,
                          const struct pair_walk *at)
{
    const struct cell *cell = &test->cells[at->number];
    return cell->status == CELL_OK && !test_is_loaded(test) && isfinite(cell->value) &&
           !judge_is_unstable(judge, test->within_endpoint, at->number) &&
           !judge_is_excused(judge, test->within_endpoint, at->number, HARM_SLOWNESS);
}

static uint32_t *number_models(const struct run *run)
{
    uint32_t *model_of = allocate(run->endpoint_count, sizeof *model_of);
    json_t *models = json_object();
    for (uint32_t i = 0; i < run->endpoint_count; i++)
        model_of[i] = number_name(models, text_at(run->endpoints[i].about, "model"));
    json_decref(models);
    return model_of;
}

void cohorts_build(struct cohorts *cohorts, struct judge *judge, const struct run_test *test)
{
    const struct pair_set *pairs = judge_pairs(judge, test->within_endpoint);
    cohorts->test = test;
    cohorts->count = 0;
    cohorts->of_cell = allocate(pair_set_size(pairs), 1);
    struct builder builder = {
        .cohorts = cohorts,
        .judge = judge,
        .way_of_label = allocate(run_label_count(judge->run), sizeof(uint32_t)),
        .model_of = number_models(judge->run),
        .ways = json_object(),
    };
    bool overflowed = false;
    for (struct pair_walk at = {.set = pairs}; pair_walk_next(&at);) {
        const struct cell *cell = &test->cells[at.number];
        bool has_figure = is_comparable(judge, test, &at);
        unsigned number = has_figure ? cohort_for(&builder, &at) : NO_COHORT;
        cohorts->of_cell[at.number] = (uint8_t)number;
        if (number != NO_COHORT)
            add_cell(&builder, number, cell);
        else
            overflowed |= has_figure;
    }
    if (overflowed)
        judge_skip(judge, format_text("some cells of %s", test->name),
                   "it has over 255 classes of path and model");
    for (unsigned i = 0; i < cohorts->count; i++) {
        cohort_find_level(cohorts, i, judge, builder.samples[i]);
        free(builder.samples[i]);
    }
    json_decref(builder.ways);
    free(builder.way_of_label);
    free(builder.model_of);
}

struct cohorts *cohorts_of_run(struct judge *judge)
{
    struct cohorts *all = allocate(judge->run->test_count, sizeof *all);
    for (uint32_t t = 0; t < judge->run->test_count; t++)
        cohorts_build(&all[t], judge, judge->run->tests[t]);
    return all;
}

void cohorts_free(struct cohorts *all, const struct run *run)
{
    for (uint32_t t = 0; t < run->test_count; t++)
        free(all[t].of_cell);
    free(all);
}
