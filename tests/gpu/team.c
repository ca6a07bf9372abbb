#include "tests/gpu/team.h"

#include <inttypes.h>
#include <unistd.h>

#include "tests/gpu/outcome.h"

enum { LAPS = 4, KEY = 7, MEMBERS = 2 };

static void form(struct end *end)
{
    const struct multicast_ops *ops = end->ops->multicast;
    struct handshake ours = {0}, theirs = {0};
    bool first = end->site.id == 0;
    must(end, !first || ops->found(end->transport, MEMBERS, &ours, &end->error));
    end_swap(end, &ours, &theirs);
    must(end, ops->join(end->transport, first ? &ours : &theirs, &end->error));
    for (int i = 0; i < theirs.fd_count; i++)
        close(theirs.fds[i]);
    end_meet(end);
    must(end, ops->bind(end->transport, &end->error));
}

/* GB/s at the driving end. */
static double run(struct end *end, enum span span, enum operation operation, size_t bytes)
{
    struct flow flow = {.operation = operation,
                        .span = span,
                        .engine = ENGINE_SM,
                        .drives = true,
                        .message_bytes = bytes,
                        .window_bytes = bytes};
    uint64_t ns = 1;
    end_meet(end);
    if (end->site.id == 0) {
        must(end, end->ops->begin(end->transport, &flow, &end->error) &&
                      end->ops->post(end->transport, &flow, &(struct batch){.count = LAPS},
                                     &end->error) &&
                      end_wait(end, &flow, &ns));
        end->ops->end(end->transport, &flow, &(struct route){0});
    }
    end_meet(end);
    return (double)bytes * LAPS / (double)ns;
}

static void report(const struct end *end, struct mismatch found, double rate)
{
    char speed[32] = "";
    if (end->site.id == 0)
        snprintf(speed, sizeof speed, "; %.1f GB/s", rate);
    outcome(pass_if(found.words == 0), "%s has %" PRIu64 " wrong words%s", end->site.device.name,
            found.words, speed);
}

static void check_store(struct end *end, size_t bytes)
{
    const struct memory_ops *memory = end->memory_ops;
    void *receive = end->device.receive.address;
    must(end, memory->fill(end->memory, end->device.send.address, bytes, KEY + end->site.id,
                           &end->error) &&
                  memory->fill(end->memory, receive, bytes, ~(uint64_t)KEY, &end->error));
    double rate = run(end, SPAN_MULTICAST, OPERATION_WRITE, bytes);
    struct mismatch found = {0};
    must(end, memory->check(end->memory, receive, bytes, KEY, &found, &end->error));
    report(end, found, rate);
}

/* The ends hold the numbers once and twice. */
static void check_reduction(struct end *end, enum operation operation, size_t bytes)
{
    const struct multicast_ops *ops = end->ops->multicast;
    void *receive = end->device.receive.address;
    must(end, ops->fill_numbers(end->transport, end->device.send.address, bytes, KEY,
                                1 + end->site.id, &end->error) &&
                  ops->fill_numbers(end->transport, receive, bytes, KEY, 0, &end->error));
    double rate = run(end, SPAN_REDUCTION, operation, bytes);
    uint32_t times = operation == OPERATION_WRITE ? LAPS : end->site.id == 0 ? 1 + 2 : 0;
    struct mismatch found = {0};
    must(end, ops->check_numbers(end->transport, receive, bytes, KEY, times, &found, &end->error));
    report(end, found, rate);
}

void check_team(struct end *end, const char *subject)
{
    outcome_subject("%s multicast", subject);
    const struct site *sites[] = {&end->site, &end->peer.site};
    for (int i = 0; i < MEMBERS; i++) {
        struct path path = {0};
        if (end->ops->path(sites[i], sites[i], SPAN_MULTICAST, &path, &end->error) == PATH_FOUND)
            continue;
        if (end->site.id == 0)
            outcome(OUTCOME_SKIP, "%s", end->error.text);
        return;
    }
    form(end);
    size_t bytes = end->device.send.bytes - MESSAGE_ALIGNMENT; /* which no grid divides */
    outcome_subject("%s multicast store", subject);
    check_store(end, bytes);
    outcome_subject("%s multicast add", subject);
    check_reduction(end, OPERATION_WRITE, bytes);
    outcome_subject("%s multicast sum", subject);
    check_reduction(end, OPERATION_READ, bytes);
    end_meet(end);
    end->ops->multicast->leave(end->transport);
}
