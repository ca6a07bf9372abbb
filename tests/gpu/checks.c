#include "tests/gpu/checks.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu.h"
#include "kernels/pattern.h"
#include "tests/gpu/inspection.h"
#include "tests/gpu/outcome.h"
#include "tests/gpu/reference.h"
#include "tests/gpu/team.h"

enum {
    WORD = sizeof(uint64_t),
    LINE = 128,
    STALE_KEY = 1, /* what a destination holds before a transfer */
    EXACT_BYTES = 16 << 20,
    CHASE_LOADS = 1000,
    CHASE_BATCHES = 5,
};

static const double LOCAL_TARGET = 0.9;

/* This end's part in one way that data can move. A buffer is NULL where the partner has it. */
struct part {
    const char *name;
    struct flow flow;
    const struct buffer *send, *receive;
    const char *path; /* as ratings name it */
};

/* The ends of a pair count alike, so they agree on every key. */
static uint64_t next_key(void)
{
    static uint64_t count;
    return pattern_key(STALE_KEY, count++);
}

static void copy(struct end *end, void *to, const void *from, size_t bytes)
{
    must(end, end->memory_ops->copy(end->memory, to, from, bytes, &end->error));
}

static void fill(struct end *end, const struct buffer *buffer, size_t bytes, uint64_t key)
{
    if (buffer == &end->host.send || buffer == &end->host.receive)
        cpu_fill(buffer->address, bytes, key);
    else if (buffer)
        must(end, end->memory_ops->fill(end->memory, buffer->address, bytes, key, &end->error));
}

static struct mismatch check(struct end *end, const struct buffer *buffer, size_t bytes,
                             uint64_t key)
{
    struct mismatch found = {0};
    if (buffer == &end->host.receive)
        found.words = cpu_check(buffer->address, bytes, key, &found.first_offset);
    else
        must(end,
             end->memory_ops->check(end->memory, buffer->address, bytes, key, &found, &end->error));
    return found;
}

static void flip_bit(struct end *end, const struct buffer *buffer, size_t offset, int bit)
{
    uint64_t word = 0;
    copy(end, &word, (char *)buffer->address + offset, WORD);
    word ^= 1ULL << bit;
    copy(end, (char *)buffer->address + offset, &word, WORD);
}

/* The caller frees it. */
static uint64_t *download(struct end *end, const struct buffer *buffer, size_t bytes)
{
    uint64_t *words = malloc(bytes);
    if (words)
        copy(end, words, buffer->address, bytes);
    must(end, words || fail(&end->error, ERROR_FAILED, "out of host memory"));
    return words;
}

/* How much of a buffer the checks that compare on the CPU cover. */
static size_t exact_bytes(const struct end *end)
{
    return end->device.send.bytes < EXACT_BYTES ? end->device.send.bytes : EXACT_BYTES;
}

static void check_memory(struct end *end)
{
    const struct buffer *buffer = &end->device.send;
    size_t bytes = exact_bytes(end) - WORD; /* so that the grid does not divide it */
    uint64_t key = next_key();
    fill(end, buffer, bytes + WORD, STALE_KEY);
    fill(end, buffer, bytes, key);
    uint64_t *words = download(end, buffer, bytes + WORD);
    uint64_t offset = 0;
    outcome(pass_if(cpu_check(words, bytes, key, &offset) == 0 &&
                    words[bytes / WORD] == pattern_word(STALE_KEY, bytes / WORD)),
            "fill writes the CPU's pattern, and stops at the end");

    key = next_key();
    cpu_fill(words, bytes, key);
    copy(end, buffer->address, words, bytes);
    free(words);
    outcome(pass_if(check(end, buffer, bytes, key).words == 0 &&
                    check(end, buffer, bytes, STALE_KEY).words == bytes / WORD),
            "check accepts the CPU's pattern, and no word of another");

    size_t planted = bytes / WORD / 3 * WORD;
    flip_bit(end, buffer, planted, 63);
    flip_bit(end, buffer, bytes - WORD, 0);
    struct mismatch found = check(end, buffer, bytes, key);
    outcome(pass_if(found.words == 2 && found.first_offset == planted),
            "of 2 bits flipped from offset %zu, check finds %" PRIu64 " from %" PRIu64, planted,
            found.words, found.first_offset);
}

/* Both ends have prepared their buffers before either goes on. */
static void begin(struct end *end, struct flow *flow)
{
    must(end, end->ops->begin(end->transport, flow, &end->error));
    end_meet(end);
}

static struct route finish(struct end *end, struct flow *flow)
{
    struct route route = {0};
    end_meet(end);
    end->ops->end(end->transport, flow, &route);
    return route;
}

static bool run_batch(struct end *end, struct flow *flow, struct batch batch, uint64_t *device_ns)
{
    must(end, end->ops->post(end->transport, flow, &batch, &end->error));
    return end_wait(end, flow, device_ns);
}

/* How many words of the destination differ from what plugin.h says that the batch does to it. */
static size_t misplaced_words(struct end *end, const struct part *part, const struct flow *flow,
                              struct batch batch)
{
    size_t bytes = exact_bytes(end);
    uint64_t *words = download(end, part->receive, bytes);
    uint64_t messages = flow->window_bytes / flow->message_bytes;
    size_t wrong = 0;
    for (size_t at = 0; at < bytes; at += WORD) {
        size_t offset = at - batch.receive_base;
        uint64_t turn =
            (offset / flow->message_bytes + messages - batch.first % messages) % messages;
        bool moved = at >= batch.receive_base && offset < flow->window_bytes && turn < batch.count;
        wrong += words[at / WORD] != (moved ? pattern_word(flow->key, offset / WORD)
                                            : pattern_word(STALE_KEY, at / WORD));
    }
    free(words);
    return wrong;
}

static void check_exact(struct end *end, const struct part *part)
{
    const struct {
        size_t message_bytes, window_messages;
        struct batch batch;
    } shapes[] = {
        {16, 1, {0, 1, 0}},
        {48, 7, {12, 4, 16}}, /* wraps, and leaves a gap */
        {4112, 5, {3, end->ops->max_batch, 4096}},
        {exact_bytes(end) / 4 + 16, 3, {1, 2, 32}},
        {exact_bytes(end) - 16, 1, {0, 1, 0}},
    };
    size_t wrong = 0;
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        struct flow flow = part->flow;
        flow.message_bytes = shapes[i].message_bytes;
        flow.window_bytes = shapes[i].message_bytes * shapes[i].window_messages;
        flow.key = next_key();
        fill(end, part->send, exact_bytes(end), flow.key);
        fill(end, part->receive, exact_bytes(end), STALE_KEY);
        begin(end, &flow);
        uint64_t ns = 0;
        must(end, !flow.drives || run_batch(end, &flow, shapes[i].batch, &ns));
        finish(end, &flow);
        if (part->receive)
            wrong += misplaced_words(end, part, &flow, shapes[i].batch);
    }
    if (part->receive)
        outcome(pass_if(wrong == 0), "odd sizes and offsets: %zu wrong or stray words", wrong);
}

/* The best rate of a few batches, posted as deep as the transport asks. */
static double measure(struct end *end, struct flow *flow)
{
    enum { BATCHES = 4, MESSAGES = 4 };
    double best = 0;
    for (unsigned posted = 0, delivered = 0; delivered < BATCHES; delivered++) {
        for (; posted < BATCHES && posted - delivered < end->ops->depth; posted++) {
            struct batch batch = {(uint64_t)posted * MESSAGES, MESSAGES, 0};
            must(end, end->ops->post(end->transport, flow, &batch, &end->error));
        }
        uint64_t ns = 0;
        must(end, end_wait(end, flow, &ns));
        double rate = (double)flow->message_bytes * MESSAGES / (double)ns;
        best = rate > best ? rate : best;
    }
    return best;
}

static void report_rate(struct end *end, const struct part *part, double rate, const char *detail)
{
    const struct device *device = &end->site.device;
    size_t bytes = end->device.send.bytes;
    char drivers[48] = "";
    if (part->flow.span != SPAN_PEERS) {
        double reference = 0;
        must(end, reference_copy_rate(part->receive->address, part->send->address, bytes,
                                      &reference, &end->error));
        snprintf(drivers, sizeof drivers, "; the driver's copy %.1f", reference);
    }
    char rated[48] = "";
    double limit = part->flow.span == SPAN_LOCAL ? reference_rated_copy(device) : 0;
    if (limit > 0)
        snprintf(rated, sizeof rated, "; rated %.1f", limit);
    else if (part->flow.span == SPAN_LOCAL)
        snprintf(rated, sizeof rated, "; the driver gives no rating");

    /* Beyond the cache, a rate over the rating can only come from a wrong clock or count. */
    bool possible = rate < 1e6 && (limit == 0 || bytes < 4 * device->cache_bytes || rate < limit);
    outcome(pass_if(possible), "%.1f GB/s%s%s%s%s", rate, drivers, rated, *detail ? "; " : "",
            detail);
    /* The rating already counts each byte as read and as written. */
    if (limit > 0 && bytes >= 4 * device->cache_bytes &&
        end->ops->processor_engines >> part->flow.engine & 1)
        outcome(rate >= LOCAL_TARGET * limit ? OUTCOME_PASS : OUTCOME_MISS,
                "%.1f%% of the memory's rated bandwidth, read and written; the target is %.0f%%",
                100 * rate / limit, 100 * LOCAL_TARGET);
}

static void check_whole_buffer(struct end *end, const struct part *part)
{
    struct flow flow = part->flow;
    size_t bytes = flow.message_bytes = flow.window_bytes = end->device.send.bytes;
    flow.key = next_key();
    fill(end, part->send, bytes, flow.key);
    fill(end, part->receive, bytes, STALE_KEY);
    /* It must arrive as the one wrong word, which shows both the transfer and the check at work. */
    size_t planted = bytes - LINE;
    if (part->send)
        flip_bit(end, part->send, planted, 17);

    begin(end, &flow);
    double rate = flow.drives ? measure(end, &flow) : 0;
    struct route route = finish(end, &flow);
    if (part->receive) {
        struct mismatch found = check(end, part->receive, bytes, flow.key);
        outcome(pass_if(found.words == 1 && found.first_offset == planted),
                "%zu MiB with 1 word spoiled: %" PRIu64 " found wrong", bytes >> 20, found.words);
    }
    if (flow.drives) {
        report_rate(end, part, rate, route.detail);
        inspection_judge(end->inspection, part->path, end->ops->engines[flow.engine], bytes, rate);
    }
}

static void check_engines(struct end *end, const char *subject, struct part part)
{
    for (int engine = 0; end->ops->engines[engine]; engine++) {
        if (end->lacking_engines >> engine & 1)
            continue;
        part.flow.engine = engine;
        outcome_subject("%s %s %s", subject, part.name, end->ops->engines[engine]);
        check_exact(end, &part);
        check_whole_buffer(end, &part);
    }
}

/* The walk's batches all pass, until the last one meets the word that was spoiled for it. */
static void check_chase(struct end *end, struct part part)
{
    struct flow *flow = &part.flow;
    flow->operation = OPERATION_CHASE;
    flow->window_bytes = end->device.send.bytes;
    flow->key = next_key();
    size_t planted = (CHASE_BATCHES * CHASE_LOADS + CHASE_LOADS / 2) * (size_t)LINE;
    fill(end, part.send, flow->window_bytes, flow->key);
    if (part.send)
        flip_bit(end, part.send, planted, 3);

    begin(end, flow);
    if (flow->drives) {
        struct batch batch = {0, CHASE_LOADS, 0};
        uint64_t total_ns = 0;
        uint64_t ns = 0;
        for (int i = 0; i < CHASE_BATCHES; i++, batch.first += CHASE_LOADS, total_ns += ns)
            must(end, run_batch(end, flow, batch, &ns));
        /* No GPU's memory answers this fast: loads that did would have overlapped. */
        double each_ns = (double)total_ns / (double)batch.first;
        outcome(pass_if(each_ns > 50), "%.3f us for each load", each_ns / 1000);

        char place[32];
        snprintf(place, sizeof place, "offset %zu", planted);
        bool caught = !run_batch(end, flow, batch, &ns) && end->error.kind == ERROR_CORRUPT;
        outcome(pass_if(caught && strstr(end->error.text, place)), "a word spoiled at %s: %s",
                place, caught ? end->error.text : "not caught");
    }
    finish(end, flow);
}

static void check_latency(struct end *end, const char *subject, struct part part)
{
    for (int engine = 0; end->ops->engines[engine]; engine++) {
        part.flow.engine = engine;
        outcome_subject("%s %s latency %s", subject, part.name, end->ops->engines[engine]);
        if ((end->ops->processor_engines & ~end->lacking_engines) >> engine & 1)
            check_chase(end, part);
    }
}

/* The loads check their own data, so a word that is spoiled for the second batch must stop it. */
static void check_one_way(struct end *end, enum operation operation)
{
    size_t bytes = end->device.send.bytes, planted = bytes - LINE;
    struct flow flow = {.operation = operation,
                        .span = SPAN_MEMORY,
                        .engine = ENGINE_SM,
                        .drives = true,
                        .message_bytes = bytes,
                        .window_bytes = bytes,
                        .key = next_key()};
    fill(end, &end->device.send, bytes, flow.key);
    fill(end, &end->device.receive, bytes, STALE_KEY);
    begin(end, &flow);
    double rate = measure(end, &flow);
    bool right = check(end, &end->device.receive, bytes, flow.key).words == 0;
    if (operation == OPERATION_READ) {
        uint64_t ns = 0;
        flip_bit(end, &end->device.send, planted, 5);
        right = !run_batch(end, &flow, (struct batch){.count = 1}, &ns) &&
                end->error.kind == ERROR_CORRUPT;
    }
    finish(end, &flow);
    outcome(pass_if(right), "%.1f GB/s, and its data is checked", rate);
}

void check_alone(struct end *end)
{
    const char *name = end->site.device.name;
    outcome_subject("%s memory", name);
    check_memory(end);

    const struct part parts[] = {
        {"local",
         {.span = SPAN_LOCAL, .drives = true},
         &end->device.send,
         &end->device.receive,
         "local"},
        {"from host",
         {.span = SPAN_HOST_TO_DEVICE, .drives = true},
         &end->host.send,
         &end->device.receive,
         "host"},
        {"to host",
         {.span = SPAN_DEVICE_TO_HOST, .drives = true},
         &end->device.send,
         &end->host.receive,
         "host"},
    };
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        check_engines(end, name, parts[i]);
        if (parts[i].flow.span != SPAN_DEVICE_TO_HOST)
            check_latency(end, name, parts[i]);
    }
    outcome_subject("%s loads alone", name);
    check_one_way(end, OPERATION_READ);
    outcome_subject("%s stores alone", name);
    check_one_way(end, OPERATION_WRITE);
}

static struct part peer_part(struct end *end, const char *name, enum operation operation,
                             bool sends)
{
    return (struct part){
        .name = name,
        .flow = {.operation = operation,
                 .span = SPAN_PEERS,
                 .drives = sends == (operation == OPERATION_WRITE),
                 .peer = &end->peer},
        .send = sends ? &end->device.send : nullptr,
        .receive = sends ? nullptr : &end->device.receive,
        .path = end->path.class_name,
    };
}

/* Each end drives one flow and serves the other. */
static void check_duplex(struct end *end, enum operation operation, int engine)
{
    size_t bytes = end->device.send.bytes;
    uint64_t keys[2];
    keys[0] = next_key();
    keys[1] = next_key();
    fill(end, &end->device.send, bytes, keys[end->site.id]);
    fill(end, &end->device.receive, bytes, STALE_KEY);

    struct flow driven = peer_part(end, "", operation, operation == OPERATION_WRITE).flow;
    driven.engine = engine;
    driven.message_bytes = driven.window_bytes = bytes;
    struct flow served = driven;
    served.drives = false;
    begin(end, &served);
    begin(end, &driven);
    double rate = measure(end, &driven);
    finish(end, &driven);
    finish(end, &served);
    uint64_t wrong = check(end, &end->device.receive, bytes, keys[end->peer.site.id]).words;
    outcome(pass_if(wrong == 0), "%.1f GB/s driven by %s, which received %" PRIu64 " wrong words",
            rate, end->site.device.name, wrong);
}

void check_pair(struct end *end)
{
    bool first = end->site.id == 0;
    enum path_answer answer = end_connect(end, &end->path);
    const struct device *src = first ? &end->site.device : &end->peer.site.device;
    const struct device *dst = first ? &end->peer.site.device : &end->site.device;
    if (answer != PATH_FOUND) {
        if (first)
            outcome(answer == PATH_NONE ? OUTCOME_SKIP : OUTCOME_FAIL, "%s", end->error.text);
        return;
    }
    bool same_gpu = strcmp(src->uuid, dst->uuid) == 0;
    if (first)
        outcome(pass_if(same_gpu == (strcmp(end->path.class_name, "local") == 0)),
                "two processes share memory; the path is %s", end->path.class_name);

    char subject[48];
    snprintf(subject, sizeof subject, "%s to %s", src->name, dst->name);
    check_engines(end, subject, peer_part(end, "write", OPERATION_WRITE, first));
    check_engines(end, subject, peer_part(end, "read", OPERATION_READ, first));
    check_latency(end, subject, peer_part(end, "read", OPERATION_CHASE, first));
    for (int engine = 0; end->ops->engines[engine]; engine++) {
        if (end->lacking_engines >> engine & 1)
            continue;
        outcome_subject("%s duplex write %s", subject, end->ops->engines[engine]);
        check_duplex(end, OPERATION_WRITE, engine);
        outcome_subject("%s duplex read %s", subject, end->ops->engines[engine]);
        check_duplex(end, OPERATION_READ, engine);
    }
    if (!same_gpu)
        check_team(end, subject);
}
