#include "bench/triage.h"

#include <stdlib.h>

#include "bench/host_twin.h"
#include "bench/witness.h"
#include "report/alloc.h"
#include "report/cause_words.h"

enum {
    SUSPECT_STRIKES = 2,
    WITNESSES = 2, /* one is enough for a side that was dead in an earlier test */
};
/* Seconds of sampling: a witness need only get through. */
static const double WITNESS_BUDGET = 0.01;

/* ---- What is known of a pair ---- */

static struct port_side *side_of(const struct runner *runner, struct pair pair, enum side_kind kind)
{
    struct class_history *class = &runner->session->classes[path_class_of(runner->map, pair)];
    if (!class->sides)
        class->sides = allocate(runner->map->endpoint_count, sizeof *class->sides);
    return &class->sides[kind == SIDE_SENDING ? pair.src : pair.dst][kind];
}

static const struct port_side *dead_side(const struct runner *runner, struct pair pair)
{
    for (int kind = 0; kind < SIDE_COUNT; kind++)
        if (side_of(runner, pair, kind)->dead)
            return side_of(runner, pair, kind);
    return nullptr;
}

/* Its label is the cause of the silence. */
static bool is_set_aside(const struct cell *cell)
{
    return cell->status == CELL_NOT_RUN && cell->label;
}

/* A soak goes on trying what has failed, to tell a link that flaps from one that is cut. */
static bool is_spent(const struct runner *runner, struct pair pair)
{
    bool all_failed = true;
    for (int way = 0; way < runner_ways(runner); way++) {
        const struct cell *cell = runner_cell(runner, pair_way(pair, way));
        if (dead_side(runner, pair_way(pair, way)) || cell->status == CELL_UNSUPPORTED ||
            cell->status == CELL_ABSENT || (cell_is_blocked(cell) && !runner->soaking))
            return true;
        all_failed &= cell_has_failed(cell);
    }
    return all_failed && !runner->soaking;
}

bool triage_is_promising(const struct runner *runner, struct pair pair)
{
    return !is_spent(runner, pair) && !is_set_aside(runner_cell(runner, pair));
}

/* Patience has been spent before, and in vain: on this pair, one of its ends, or unjoined rails. */
static bool is_known_bad(const struct runner *runner, struct pair pair)
{
    int class = path_class_of(runner->map, pair);
    if (session_is_unjoined(runner->session, class) &&
        runner->session->classes[class].has_kept_silent)
        return true;
    const struct run *run = runner->session->run;
    for (int way = 0; way < 2; way++) {
        struct pair turned = pair_way(pair, way);
        if (side_of(runner, turned, SIDE_SENDING)->was_dead ||
            side_of(runner, turned, SIDE_RECEIVING)->was_dead)
            return true;
        for (uint32_t i = 0; i < run->test_count; i++) {
            const struct cell *cell = run_cell(run, run->tests[i], turned.src, turned.dst);
            if (cell && cell_is_blocked(cell))
                return true;
        }
    }
    return false;
}

/* ---- One round ---- */

static void score(const struct runner *runner, const struct attempt *attempt)
{
    struct error cause;
    /* Routes in lockstep pass through other endpoints, so lockstep.c writes off by link. */
    if (attempt->pair.src == attempt->pair.dst || runner->session->fleet.in_lockstep ||
        fleet_has_lost(&runner->session->fleet, attempt->pair, &cause))
        return;
    struct class_history *class =
        &runner->session->classes[path_class_of(runner->map, attempt->pair)];
    class->has_worked |= attempt->cell.status == CELL_OK;
    class->has_kept_silent |= cell_is_blocked(&attempt->cell) && !attempt->hasty;
    for (int kind = 0; kind < SIDE_COUNT; kind++) {
        struct port_side *side = side_of(runner, attempt->pair, kind);
        uint32_t peer = kind == SIDE_SENDING ? attempt->pair.dst : attempt->pair.src;
        if (cell_is_blocked(&attempt->cell)) {
            side->strikes += side->strikes < UINT8_MAX;
            side->cause = attempt->cell;
        } else if (attempt->cell.status == CELL_OK || attempt->cell.status == CELL_CORRUPT) {
            *side = (struct port_side){.last_peer = peer + 1};
        }
    }
}

/* Returns whether the cell has a result that it did not have before. */
static bool record(const struct runner *runner, const struct attempt *attempt, enum keep keep)
{
    struct cell *stored = runner_cell(runner, attempt->pair), cell = attempt->cell;
    if (attempt->unproven)
        cell.status = CELL_NOT_RUN;
    if (cell.status == CELL_NOT_RUN && stored->status == CELL_NOT_RUN)
        stored->label = cell.label;
    /* Wrong data outranks no data. */
    bool is_news = cell_has_failed(stored)
                       ? cell.status == CELL_CORRUPT && stored->status != CELL_CORRUPT
                       : cell_has_failed(&cell) || (cell.status == CELL_OK && keep == KEEP_ALL);
    if (is_news)
        *stored = cell;
    return is_news;
}

static bool run_pairs(struct runner *runner, const struct pair *pairs, size_t count, enum keep keep,
                      bool patient, struct attempt *out)
{
    size_t ways = runner_ways(runner), made = 0, news = 0;
    struct attempt *attempts = allocate(count * ways, sizeof *attempts);
    for (size_t i = 0; i < count * ways; i++) {
        struct pair pair = pair_way(pairs[i / ways], (int)(i % ways));
        const struct cell *stored = runner_cell(runner, pair);
        bool untried = stored->status == CELL_NOT_RUN && !stored->label;
        if (!is_spent(runner, pairs[i / ways]))
            attempts[made++] = (struct attempt){
                .pair = pair, .hasty = (untried && !patient) || is_known_bad(runner, pair)};
    }
    if (made)
        runner_try(runner, attempts, made);
    for (size_t i = 0; i < made; i++)
        attempts[i].unproven = attempts[i].unproven && !is_known_bad(runner, attempts[i].pair);
    host_twin_explain(runner, attempts, made);

    struct pair *changed = allocate(made, sizeof *changed);
    for (size_t i = 0; i < made; i++) {
        if (record(runner, &attempts[i], keep))
            changed[news++] = attempts[i].pair;
        score(runner, &attempts[i]);
    }
    for (size_t i = 0, next = 0; out && i < count * ways; i++) {
        struct pair pair = pair_way(pairs[i / ways], (int)(i % ways));
        bool was_made = next < made && attempts[next].pair.src == pair.src &&
                        attempts[next].pair.dst == pair.dst;
        out[i] = was_made ? attempts[next++]
                          : (struct attempt){.pair = pair, .cell.status = CELL_NOT_RUN};
    }
    bool going = session_append(runner->session, runner->results, changed, news);
    free(changed);
    free(attempts);
    return going;
}

/* ---- Endpoints that keep failing ---- */

static bool is_suspect(const struct port_side *side)
{
    return side->strikes >= SUSPECT_STRIKES && !side->dead;
}

static void condemn(const struct runner *runner, const struct suspect_side *suspect)
{
    struct run *run = runner->session->run;
    struct port_side *side = suspect->side;
    struct cell_label label = *run_label_at(run, side->cause.label);
    char *name = run_endpoint_name(run, suspect->endpoint);
    char *detail =
        format_text(WORDS_NOT_TRIED ": %s could not %s any of the last peers tried (%s)", name,
                    suspect->kind == SIDE_SENDING ? "send to" : "receive from", label.detail);
    label.detail = detail;
    side->cause = (struct cell){
        .status = side->cause.status == CELL_FAILED ? CELL_FAILED : CELL_UNREACHABLE,
        .label = run_label(run, &label),
    };
    side->dead = side->was_dead = true;
    free(detail);
    free(name);
}

/* Adds to `out`, if it is not NULL. Only the ends of these pairs can have become suspect. */
static size_t find_suspects(const struct runner *runner, const struct pair *pairs, size_t count,
                            struct suspect_side *out)
{
    size_t found = 0;
    for (size_t i = 0; i < count * runner_ways(runner) * SIDE_COUNT; i++) {
        struct pair pair = pair_way(pairs[i % count], (int)(i / count / SIDE_COUNT));
        enum side_kind kind = i / count % SIDE_COUNT;
        if (!is_suspect(side_of(runner, pair, kind)))
            continue;
        if (out)
            out[found] = (struct suspect_side){
                .side = side_of(runner, pair, kind),
                .kind = kind,
                .class = path_class_of(runner->map, pair),
                .endpoint = kind == SIDE_SENDING ? pair.src : pair.dst,
            };
        found++;
    }
    return found;
}

static bool call_witnesses(struct runner *runner, struct suspect_side *suspects, size_t count,
                           int turn)
{
    struct pair *pairs = allocate(count, sizeof *pairs);
    size_t called = 0;
    for (struct suspect_side *suspect = suspects; suspect < suspects + count; suspect++)
        if (is_suspect(suspect->side) && !(turn && suspect->side->was_dead) &&
            witness_choose(runner, suspect, triage_is_promising, &pairs[called]))
            called++;
    struct schedule_rules rules = runner_rules(runner);
    struct schedule schedule =
        schedule_of_pairs(runner->test->kind->pattern, runner->map, &rules, pairs, called);
    struct runner brief = *runner;
    brief.budget = WITNESS_BUDGET;
    brief.stage = "trying suspect endpoints";
    brief.planned = false;
    bool going = true;
    for (size_t round = 0; going && round < schedule.round_count; round++)
        going = run_pairs(&brief, schedule.pairs + schedule.first[round],
                          schedule_round_size(&schedule, round), KEEP_FAILURES, turn == 0, nullptr);
    schedule_free(&schedule);
    free(pairs);
    return going;
}

static bool examine(struct runner *runner, const struct pair *pairs, size_t count)
{
    size_t suspect_count = find_suspects(runner, pairs, count, nullptr);
    if (!suspect_count)
        return true;
    struct suspect_side *suspects = allocate(suspect_count, sizeof *suspects);
    find_suspects(runner, pairs, count, suspects);
    bool going = true;
    for (int turn = 0; going && turn < WITNESSES; turn++)
        going = call_witnesses(runner, suspects, suspect_count, turn);
    for (size_t i = 0; going && i < suspect_count; i++)
        if (is_suspect(suspects[i].side) && suspects[i].witness_count)
            condemn(runner, &suspects[i]);
    free(suspects);
    return going;
}

/* Gives the pairs of dead endpoints their status. A figure stays, except in a soak. */
static bool write_off(struct runner *runner, const struct pair *pairs, size_t count)
{
    size_t ways = runner_ways(runner), news = 0;
    struct pair *changed = allocate(count * ways, sizeof *changed);
    for (size_t i = 0; i < count * ways; i++) {
        struct pair pair = pair_way(pairs[i / ways], (int)(i % ways));
        const struct port_side *dead = dead_side(runner, pair);
        struct cell *cell = runner_cell(runner, pair);
        if (!dead ||
            !(cell->status == CELL_NOT_RUN || (cell->status == CELL_OK && runner->soaking)))
            continue;
        if (is_set_aside(cell) && ways == 1)
            cell->status = CELL_TIMEOUT;
        else
            *cell = dead->cause;
        changed[news++] = pair;
    }
    bool going = session_append(runner->session, runner->results, changed, news);
    free(changed);
    return going;
}

void triage_begin(struct runner *runner)
{
    for (int class = 0; class < MAX_CLASSES; ++class) {
        struct port_side(*sides)[SIDE_COUNT] = runner->session->classes[class].sides;
        for (uint32_t i = 0; sides && i < runner->map->endpoint_count * SIDE_COUNT; i++) {
            struct port_side *side = &sides[i / SIDE_COUNT][i % SIDE_COUNT];
            side->strikes = side->dead ? SUSPECT_STRIKES : 0;
            side->dead = false;
        }
    }
}

bool triage_round(struct runner *runner, const struct pair *pairs, size_t count, enum keep keep,
                  struct attempt *out)
{
    return examine(runner, pairs, count) && write_off(runner, pairs, count) &&
           run_pairs(runner, pairs, count, keep, false, out);
}

/* ---- Passes ---- */

static bool lacks_result(const struct runner *runner, struct pair pair)
{
    for (int way = 0; way < runner_ways(runner); way++)
        if (runner_cell(runner, pair_way(pair, way))->status == CELL_NOT_RUN)
            return true;
    return false;
}

static bool is_untried(const struct runner *runner, struct pair pair)
{
    return lacks_result(runner, pair) && !is_set_aside(runner_cell(runner, pair));
}

static bool is_any_pair(const struct runner *runner, struct pair pair)
{
    (void)runner, (void)pair;
    return true;
}

static bool run_pass(struct runner *runner, const struct schedule *schedule, pair_test *is_wanted)
{
    struct pair *pairs = allocate(runner->map->endpoint_count, sizeof *pairs);
    bool going = true;
    runner->planned = true;
    for (size_t round = 0; going && round < schedule->round_count; round++) {
        size_t count = 0;
        for (size_t i = schedule->first[round]; i < schedule->first[round + 1]; i++)
            if (is_wanted(runner, schedule->pairs[i]))
                pairs[count++] = schedule->pairs[i];
        uint64_t before = runner->session->attempt;
        going = triage_round(runner, pairs, count, KEEP_ALL, nullptr);
        runner->session->progress.total -= runner->session->attempt == before;
    }
    runner->planned = false;
    free(pairs);
    return going;
}

/* In a duplex pair that is blocked one way, the other way cannot be measured. */
static bool excuse_bystanders(struct runner *runner, const struct pair *pairs, size_t count)
{
    struct run *run = runner->session->run;
    bool going = true;
    for (size_t i = 0; going && runner_ways(runner) > 1 && i < 2 * count; i++) {
        struct pair pair = pair_way(pairs[i / 2], (int)(i % 2));
        if (runner_cell(runner, pair)->status != CELL_NOT_RUN)
            continue;
        struct cell_label label =
            *run_label_at(run, runner_cell(runner, pair_reversed(pair))->label);
        label.detail = "the flow the other way failed";
        going = runner_store(
            runner, pair, (struct cell){.status = CELL_NOT_RUN, .label = run_label(run, &label)});
    }
    return going;
}

static bool retry_set_aside(struct runner *runner, const struct schedule *schedule)
{
    size_t total = schedule->first[schedule->round_count], count = 0;
    for (size_t i = 0; i < total; i++)
        count += lacks_result(runner, schedule->pairs[i]);
    if (!count)
        return true;
    struct pair *pairs = allocate(count, sizeof *pairs);
    for (size_t i = 0, next = 0; i < total; i++)
        if (lacks_result(runner, schedule->pairs[i]))
            pairs[next++] = schedule->pairs[i];
    struct schedule_rules rules = runner_rules(runner);
    struct schedule again =
        schedule_of_pairs(runner->test->kind->pattern, runner->map, &rules, pairs, count);
    runner->stage = "trying silent pairs again";
    runner->session->progress.total += again.round_count;
    bool going = run_pass(runner, &again, lacks_result) && write_off(runner, pairs, count) &&
                 excuse_bystanders(runner, pairs, count);
    schedule_free(&again);
    free(pairs);
    return going;
}

bool triage_fill(struct runner *runner, const struct schedule *schedule, const char *stage)
{
    runner->stage = stage;
    return run_pass(runner, schedule, is_untried) && retry_set_aside(runner, schedule);
}

bool triage_repeat(struct runner *runner, const struct schedule *schedule, const char *stage)
{
    runner->stage = stage;
    runner->session->progress.total += schedule->round_count;
    return run_pass(runner, schedule, is_any_pair);
}
