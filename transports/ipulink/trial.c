#include "transports/ipulink/trial.h"

#include <stdlib.h>

#include "kernels/cpu.h"
#include "kernels/pattern.h"

enum { ELSEWHERE = -1 };
/* Bytes a second: what Graphcore quotes for all ten IPU-Links of an IPU together. */
static const double MOST_RATE = 320e9;

/* Where one copy's data starts or ends, as the host sees it. */
struct place {
    int ipu; /* or ELSEWHERE, in another rack */
    unsigned slot;
};

struct message {
    struct place places[2]; /* by side */
    uint64_t key;
    struct exchange_outcome *outcome; /* NULL unless it was asked for, and ends here */
};

struct trial {
    const struct group *group;
    const struct lockstep_exchange *exchange;
    const struct volume *volume;
    size_t buffer_bytes;
    char *staging; /* one buffer */
    unsigned count;
    struct message messages[MAX_EXCHANGE_FLOWS];
    struct poplar_failure failure;
    bool is_mistimed; /* in place of a failure */
};

static struct place place_of(const struct trial *trial, unsigned ipu, unsigned slot)
{
    if (!trial->volume->graph.replicas)
        return (struct place){(int)ipu, slot};
    unsigned replica = ipu - trial->group->first;
    return (struct place){replica < trial->group->facts.ipu_count ? 0 : ELSEWHERE, replica};
}

static void list_messages(struct trial *trial, const struct program *program, struct bundle bundle,
                          struct exchange_outcome out[])
{
    const struct graph *graph = &trial->volume->graph;
    const struct exchange_flow *flows = trial->exchange->flows;
    unsigned base = graph->replicas ? 0 : trial->group->first;
    trial->count = program->count;
    for (unsigned i = 0; i < program->count; i++) {
        struct copy copy = program->copies[i];
        unsigned last = graph->motion == MOTION_ROUND_TRIP ? copy.src : copy.dst;
        struct message *message = &trial->messages[i];
        *message = (struct message){
            .places = {place_of(trial, copy.src, copy.src_slot),
                       place_of(trial, last, copy.dst_slot)},
            .key = pattern_key(pattern_key(trial->exchange->key, base + copy.src), base + copy.dst),
        };
        /* Flows that compete are mostly in the program's order, so the search starts there. */
        for (int k = 0; k < bundle.count && !message->outcome &&
                        message->places[SIDE_RECEIVE].ipu != ELSEWHERE;
             k++) {
            int flow = bundle.first + ((int)i + k) % bundle.count;
            if (flows[flow].src == base + copy.src && flows[flow].dst == base + copy.dst)
                message->outcome = &out[flow];
        }
    }
}

static char *slot_of(const struct trial *trial, struct place place)
{
    return trial->staging + place.slot * trial->volume->graph.bytes;
}

static bool is_on_host(const struct trial *trial, enum side side)
{
    return trial->volume->graph.motion == (side == SIDE_SEND ? MOTION_FROM_HOST : MOTION_TO_HOST);
}

/* Sources get their pattern, and destinations its opposite. */
static bool fill(struct trial *trial, enum side side)
{
    for (int ipu = 0; ipu < (int)trial->group->facts.ipu_count; ipu++) {
        bool any = false;
        for (const struct message *one = trial->messages; one < trial->messages + trial->count;
             one++)
            if (one->places[side].ipu == ipu) {
                cpu_fill(slot_of(trial, one->places[side]), trial->volume->graph.bytes,
                         side == SIDE_SEND ? one->key : ~one->key);
                any = true;
            }
        if (any && !is_on_host(trial, side) &&
            !trial->group->poplar->write(trial->volume->engine, side, ipu, trial->staging,
                                         trial->buffer_bytes, &trial->failure))
            return false;
    }
    return true;
}

/* The host's end is the staging buffer, so it is filled last. */
static bool arm(struct trial *trial)
{
    bool host_sends = is_on_host(trial, SIDE_SEND);
    return fill(trial, host_sends ? SIDE_RECEIVE : SIDE_SEND) &&
           fill(trial, host_sends ? SIDE_SEND : SIDE_RECEIVE);
}

static bool check(struct trial *trial)
{
    for (int ipu = 0; ipu < (int)trial->group->facts.ipu_count; ipu++) {
        bool fetched = is_on_host(trial, SIDE_RECEIVE);
        for (const struct message *one = trial->messages; one < trial->messages + trial->count;
             one++) {
            if (one->places[SIDE_RECEIVE].ipu != ipu || !one->outcome)
                continue;
            if (!fetched && !trial->group->poplar->read(trial->volume->engine, ipu, trial->staging,
                                                        trial->buffer_bytes, &trial->failure))
                return false;
            fetched = true;
            uint64_t offset = 0;
            one->outcome->wrong_words =
                (uint32_t)cpu_check(slot_of(trial, one->places[SIDE_RECEIVE]),
                                    trial->volume->graph.bytes, one->key, &offset);
            one->outcome->first_offset = (uint32_t)offset;
        }
    }
    return true;
}

static bool run_once(struct trial *trial, unsigned program, int sample)
{
    const struct graph *graph = &trial->volume->graph;
    double least_seconds =
        trial->exchange->span == SPAN_LOCAL ? 0 : (double)graph->bytes / MOST_RATE;
    uint64_t cycles[MAX_DEVICES];
    if (!trial->group->poplar->run(trial->volume->engine, program, trial->staging, cycles,
                                   &trial->failure))
        return false;
    for (const struct message *one = trial->messages; one < trial->messages + trial->count; one++) {
        if (!one->outcome)
            continue;
        uint64_t count = cycles[graph->replicas ? one->places[SIDE_RECEIVE].slot : 0];
        double seconds = (double)count / trial->group->facts.clock;
        trial->is_mistimed = seconds <= least_seconds;
        if (trial->is_mistimed)
            return false;
        one->outcome->seconds[sample] =
            (float)(seconds / (graph->motion == MOTION_ROUND_TRIP ? ROUND_TRIPS : 1));
    }
    return true;
}

/* The warm-up comes before the data, so only timed copies can pass the check. */
static bool run_program(struct trial *trial, unsigned program)
{
    int samples = trial->exchange->samples;
    bool going = (samples == 1 || run_once(trial, program, 0)) && arm(trial);
    for (int sample = 0; going && sample < samples; sample++)
        going = run_once(trial, program, sample);
    going = going && check(trial);
    for (unsigned i = 0; i < trial->count; i++)
        if (trial->messages[i].outcome)
            trial->messages[i].outcome->state = going ? EXCHANGE_DONE : EXCHANGE_FAILED;
    return going;
}

static void mark_failed(struct bundle bundle, struct exchange_outcome out[])
{
    for (int i = 0; i < bundle.count; i++)
        out[bundle.first + i].state = EXCHANGE_FAILED;
}

/* There is one error for all that fail, so those out of reach wait until the rest has worked. */
static bool run_bundles(struct trial *trial, struct library *library, struct exchange_outcome out[],
                        struct error *error)
{
    const struct volume *volume = trial->volume;
    for (struct bundle bundle = {}; library_next_bundle(library, trial->exchange, &bundle);) {
        unsigned program = library_program(library, trial->exchange, bundle);
        if (program >= volume->compiled_count)
            continue;
        list_messages(trial, &volume->graph.programs[program], bundle, out);
        if (run_program(trial, program))
            continue;
        return trial->is_mistimed
                   ? fail(error, ERROR_UNSUPPORTED,
                          "Poplar counted fewer cycles than any link needs for this copy")
                   : group_fail(&trial->failure, error);
    }
    bool all_ran = true;
    for (struct bundle bundle = {}; library_next_bundle(library, trial->exchange, &bundle);)
        if (library_program(library, trial->exchange, bundle) >= volume->compiled_count) {
            mark_failed(bundle, out);
            *error = volume->refusal;
            all_ran = false;
        }
    return all_ran;
}

bool trial_run(void *instance, const struct lockstep_exchange *exchange,
               struct exchange_outcome out[], struct error *error)
{
    struct library *library = instance;
    if (!library_next_bundle(library, exchange, &(struct bundle){0}))
        return true;
    const struct graph *graph = &library->loaded->graph;
    size_t bytes =
        graph->bytes * (graph->replicas ? library->group->facts.ipu_count : graph->slots);
    struct trial *trial = malloc(sizeof *trial);
    char *staging = calloc(1, bytes);
    bool done = trial && staging;
    if (done) {
        trial->group = library->group;
        trial->exchange = exchange;
        trial->volume = library->loaded;
        trial->buffer_bytes = bytes;
        trial->staging = staging;
        trial->is_mistimed = false;
        done = run_bundles(trial, library, out, error);
    } else {
        fail(error, ERROR_FAILED, "out of host memory; give a smaller -b");
        mark_failed((struct bundle){0, exchange->flow_count}, out);
    }
    free(staging);
    free(trial);
    return done;
}
