#include "report/verdict/cable_harms.h"

#include "report/cause_words.h"
#include "report/verdict/speed_pass.h"

static bool tests_pairs_alone(const struct run_test *test)
{
    return !test->within_endpoint && !test_is_loaded(test);
}

/* Returns whether this is now the cell to quote. */
static bool suspect(struct suspicion *one, const struct run_test *test, unsigned index)
{
    one->sides[test_is_indirect(test)] |= index % 2 ? SIDE_IN : SIDE_OUT;
    if (one->test && (test_is_indirect(test) || !test_is_indirect(one->test)))
        return false;
    one->test = test;
    one->pair = cable_pair(&one->cable, index);
    return true;
}

static bool has_failed(const struct judge *judge, const struct run_test *test, struct pair pair,
                       enum harm harm)
{
    size_t number = pair_set_find(&judge->run->pairs, pair);
    if (number == NO_PAIR)
        return false;
    const struct cell *cell = &test->cells[number];
    if (harm == HARM_CORRUPT || cell->status == CELL_CORRUPT)
        return harm == HARM_CORRUPT && cell->status == CELL_CORRUPT;
    const char *detail = run_label_at(judge->run, cell->label)->detail;
    return cell_status_is_fault(cell->status) && !judge_is_unstable(judge, false, number) &&
           strncmp(detail, WORDS_NOT_TRIED, strlen(WORDS_NOT_TRIED)) != 0 &&
           !strstr(detail, WORKS_ALONE);
}

static void find_failures(const struct judge *judge, const struct run_test *test,
                          struct suspicions *all)
{
    for (struct suspicion *one = all->items; one < all->items + all->count; one++)
        for (unsigned i = 0; i < 2 * one->cable.width; i++)
            if (has_failed(judge, test, cable_pair(&one->cable, i), all->harm))
                suspect(one, test, i);
}

static void weigh_cable(const struct pass *pass, struct suspicion *one)
{
    const struct run_test *test = pass->own->test;
    bool has_reading = false;
    for (unsigned i = 0; i < 2 * one->cable.width; i++) {
        struct pair pair = cable_pair(&one->cable, i);
        size_t number = pair_set_find(pass->evidence.pairs, pair);
        const struct cohort *cohort = cohort_at(pass->own, number);
        if (!cohort || pass->evidence.clues[number].mark != MARK_BAD ||
            pass->evidence.clues[number].faint)
            continue;
        bool leads = suspect(one, test, i);
        if (leads)
            one->depth = shortfall_at(pass->own, number, 1);
        if (!has_reading)
            json_array_insert_new(one->readings, leads ? 0 : json_array_size(one->readings),
                                  judge_reading(test, test->cells[number].value,
                                                figure_of(test, cohort->level), nullptr));
        has_reading = true;
    }
}

static void find_slowness(struct judge *judge, struct suspicions *all)
{
    const struct run *run = judge->run;
    struct cohorts *cohorts = cohorts_of_run(judge);
    for (uint32_t t = 0; t < run->test_count; t++) {
        if (!tests_pairs_alone(run->tests[t]))
            continue;
        struct pass pass = {.judge = judge, .all = cohorts, .own = &cohorts[t], .sign = 1};
        speed_pass_mark(&pass);
        for (size_t i = 0; i < all->count; i++)
            weigh_cable(&pass, &all->items[i]);
        free(pass.is_twin);
    }
    cohorts_free(cohorts, run);
}

struct suspicions suspicions_of(struct judge *judge, enum harm harm)
{
    struct suspicions all = {.harm = harm};
    struct cable *cables = pod_cables(judge->pod, &all.count);
    all.items = allocate(all.count, sizeof *all.items);
    for (size_t i = 0; i < all.count; i++)
        all.items[i] = (struct suspicion){.cable = cables[i], .readings = json_array()};
    free(cables);
    if (harm == HARM_SLOWNESS)
        find_slowness(judge, &all);
    for (uint32_t t = 0; harm != HARM_SLOWNESS && t < judge->run->test_count; t++)
        if (!judge->run->tests[t]->within_endpoint)
            find_failures(judge, judge->run->tests[t], &all);
    return all;
}

void suspicions_free(struct suspicions *all)
{
    for (size_t i = 0; i < all->count; i++)
        json_decref(all->items[i].readings);
    free(all->items);
}
