#include "bench/soak.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "bench/clock.h"
#include "bench/triage.h"
#include "report/alloc.h"
#include "report/json_counts.h"

enum {
    MAX_EVENTS = 4096, /* for a test; a fault beyond them still fails its cell */
    USUAL_BURSTS = 8,  /* the first of a cell, whose mean is its usual rate */
    RETRIES = 2,       /* of a slow burst, alone */
    FADED_LAPS = 3,    /* in a row */
    LEAST_MESSAGE_BYTES = 64 << 10,
};
/* Shares of the usual rate. A device's clock shows one lost link of 18; a host's cannot. */
static const double SLOW_ON_DEVICE = 0.96, SLOW_ON_HOST = 0.85;
/* Seconds. */
static const double STALL = 1, LATENCY_BUDGET = 0.02;
static const double CHECKPOINT_INTERVAL = 60, URGENT_INTERVAL = 1;
/* Of the time, at most. */
static const double CHECKPOINT_SHARE = 0.05;

/* All that a soak keeps of a cell, however long it lasts. */
struct track {
    float usual; /* GB/s */
    uint8_t bursts, slow_laps;
    bool down;
};

struct soak {
    struct session *session;
    double started, ends; /* as if earlier jobs had been part of this one */
    double last_checkpoint, checkpoint_seconds;
    bool has_news;
    struct track **tracks; /* by test */
};

static json_t *record_of(const struct run_test *test)
{
    return json_object_get(test->parameters, "soak");
}

/* Counts it, and takes `details` for the first of its kind on this pair. */
static void report(struct soak *soak, const struct runner *runner, struct pair pair,
                   const char *kind, json_t *details)
{
    json_t *events = json_object_get(record_of(runner->results), "events"), *event = nullptr;
    for (size_t i = 0; !event && i < json_array_size(events); i++) {
        json_int_t src, dst;
        const char *known;
        if (json_unpack(json_array_get(events, i), "{sI sI ss}", "src", &src, "dst", &dst, "kind",
                        &known) == 0 &&
            src == pair.src && dst == pair.dst && strcmp(known, kind) == 0)
            event = json_array_get(events, i);
    }
    if (!event && json_array_size(events) < MAX_EVENTS) {
        event = json_pack("{si si ss sf}", "src", (int)pair.src, "dst", (int)pair.dst, "kind", kind,
                          "at", round(clock_now() - soak->started));
        json_object_update(event, details);
        json_array_append_new(events, event);
        soak->has_news = true;
    }
    if (event)
        count_more(event, "count", 1);
    json_decref(details);
}

static void watch_for_flap(struct soak *soak, const struct runner *runner, struct track *track,
                           const struct attempt *attempt)
{
    const struct cell *stored = runner_cell(runner, attempt->pair);
    if (attempt->cell.status != CELL_OK) {
        track->down = cell_is_blocked(stored);
        return;
    }
    double lost = track->bursts ? attempt->seconds * (1 - attempt->cell.value / track->usual) : 0;
    const char *cause = run_label_at(soak->session->run, stored->label)->detail;
    if (track->down)
        report(soak, runner, attempt->pair, "flap", json_pack("{so}", "detail", run_text(cause)));
    else if (fmin(lost, attempt->waited) > STALL)
        report(soak, runner, attempt->pair, "flap",
               json_pack("{so}", "detail", json_sprintf("stalled for %.1f s", lost)));
    track->down = false;
}

/* GB/s below which a burst is slow. Shared memory follows the host's other work, and has none. */
static double slow_rate(const struct runner *runner, const struct track *track, struct pair pair)
{
    const struct session *session = runner->session;
    const struct path_class *class = &session->plan.paths.classes[path_class_of(runner->map, pair)];
    const struct cell *stored = runner_cell(runner, pair);
    bool device_clock = session->fleet.transports[class->transport].plugin->transport->device_clock;
    if (!track->bursts || stored->status != CELL_OK || (class->cached && !device_clock))
        return 0;
    return fminf(track->usual, stored->value) * (device_clock ? SLOW_ON_DEVICE : SLOW_ON_HOST);
}

static bool try_pairs(struct runner *runner, const struct pair *pairs, size_t count,
                      struct attempt *out)
{
    bool going = triage_round(runner, pairs, count, KEEP_FAILURES, out);
    json_int_t copies = 0;
    for (size_t i = 0; i < count * runner_ways(runner); i++)
        copies += (json_int_t)out[i].messages;
    count_more(record_of(runner->results), "copies", copies);
    return going;
}

static bool watch_for_fade(struct soak *soak, struct runner *runner, struct track *track,
                           const struct attempt *attempt)
{
    if (attempt->cell.status != CELL_OK || runner_is_latency(runner) ||
        track->slow_laps == FADED_LAPS)
        return true;
    double slow = slow_rate(runner, track, attempt->pair), rate = attempt->cell.value;
    for (int i = 0; i < RETRIES && rate < slow; i++) {
        struct attempt again[MAX_WAYS];
        if (!try_pairs(runner, &attempt->pair, 1, again))
            return false;
        rate = fmax(rate, again[0].cell.value);
    }
    track->slow_laps = rate < slow ? track->slow_laps + 1 : 0;
    if (track->slow_laps == FADED_LAPS)
        report(soak, runner, attempt->pair, "fade",
               json_pack("{sf sf}", "from", track->usual, "to", rate));
    if (!track->slow_laps && track->bursts < USUAL_BURSTS)
        track->usual += (float)(rate - track->usual) / (float)++track->bursts;
    return true;
}

static void stamp(const struct soak *soak)
{
    const struct run *run = soak->session->run;
    for (uint32_t i = 0; i < run->test_count; i++)
        json_object_set_new(record_of(run->tests[i]), "seconds",
                            json_real(round((clock_now() - soak->started) * 10) / 10));
}

static bool checkpoint_if_due(struct soak *soak)
{
    double now = clock_now();
    if (now - soak->last_checkpoint < fmax(soak->has_news ? URGENT_INTERVAL : CHECKPOINT_INTERVAL,
                                           soak->checkpoint_seconds / CHECKPOINT_SHARE))
        return true;
    stamp(soak);
    bool going = session_checkpoint(soak->session);
    soak->has_news = false;
    soak->last_checkpoint = clock_now();
    soak->checkpoint_seconds = soak->last_checkpoint - now;
    return going;
}

static bool run_round(struct soak *soak, struct runner *runner, struct track *tracks,
                      const struct pair *pairs, size_t count)
{
    struct attempt *tries = allocate(count * runner_ways(runner), sizeof *tries);
    bool going = try_pairs(runner, pairs, count, tries);
    for (size_t i = 0; going && i < count * runner_ways(runner); i++) {
        struct track *track = &tracks[path_index(runner->map, tries[i].pair)];
        watch_for_flap(soak, runner, track, &tries[i]);
        going = watch_for_fade(soak, runner, track, &tries[i]);
    }
    free(tries);
    return going && checkpoint_if_due(soak);
}

static json_int_t laps_of(const struct run_test *test)
{
    return json_integer_value(json_object_get(record_of(test), "laps"));
}

static bool wants_more(const struct soak *soak, const struct run_test *test)
{
    return !test_is_loaded(test) && (laps_of(test) == 0 || clock_now() < soak->ends);
}

static bool run_lap(struct soak *soak, int test)
{
    struct runner runner = runner_start(soak->session, test);
    runner.soaking = true;
    runner.budget = LATENCY_BUDGET;
    runner.stage = "soaking";
    for (int class = 0; class < MAX_CLASSES; ++class)
        if (!runner.message_bytes[class])
            runner.message_bytes[class] = LEAST_MESSAGE_BYTES;
    triage_begin(&runner);
    struct schedule_rules rules = runner_rules(&runner);
    struct schedule schedule = schedule_build(runner.test->kind->pattern, runner.map, &rules);
    bool going = true;
    size_t round = 0;
    for (; going && round < schedule.round_count && wants_more(soak, runner.results); round++)
        going = run_round(soak, &runner, soak->tracks[test], schedule.pairs + schedule.first[round],
                          schedule_round_size(&schedule, round));
    count_more(record_of(runner.results), "laps", going && round == schedule.round_count);
    schedule_free(&schedule);
    return going;
}

static void prepare(struct soak *soak)
{
    const struct run *run = soak->session->run;
    double measured = 0, soaked = 0;
    soak->tracks = allocate(run->test_count, sizeof(struct track *));
    for (uint32_t t = 0; t < run->test_count; t++) {
        const struct run_test *test = run->tests[t];
        if (test_is_loaded(test)) {
            measured += test->seconds;
            continue;
        }
        if (!json_is_array(json_object_get(record_of(test), "events")))
            json_object_set_new(
                test->parameters, "soak",
                json_pack("{sf si si s[]}", "seconds", 0.0, "laps", 0, "copies", 0, "events"));
        measured += test->seconds;
        soaked = json_number_value(json_object_get(record_of(test), "seconds"));
        soak->tracks[t] = allocate(run_cell_count(run, test), sizeof(struct track));
        for (size_t i = 0; i < run_cell_count(run, test); i++)
            soak->tracks[t][i].down = cell_is_blocked(&test->cells[i]);
    }
    soak->last_checkpoint = clock_now();
    soak->started = soak->last_checkpoint - soaked;
    soak->ends = soak->started + soak->session->options.duration - measured;
    soak->session->progress.ends = soak->ends;
}

bool soak_run(struct session *session)
{
    struct soak soak = {.session = session};
    prepare(&soak);
    const struct run *run = session->run;
    bool going = true;
    /* Once no pair can be tried, as when every device is lost, more laps would only spin. */
    for (uint64_t before = UINT64_MAX; going && before != session->fleet.flows_run;) {
        before = session->fleet.flows_run;
        for (uint32_t test = 0; going && test < run->test_count; test++)
            going = !wants_more(&soak, run->tests[test]) || run_lap(&soak, (int)test);
    }
    stamp(&soak);
    for (uint32_t test = 0; test < run->test_count; test++)
        free(soak.tracks[test]);
    free(soak.tracks);
    return going;
}
