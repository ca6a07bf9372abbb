#include "bench/payload.h"

#include <inttypes.h>

#include "kernels/cpu.h"
#include "transports/cause_words.h"

/* One end's data. With both addresses, the device owns it and the transport moves the host's copy.
 */
struct place {
    void *device, *host;
};

static struct place place_of(const struct station *station, const struct flow_order *order,
                             bool source)
{
    const struct buffer_pair *device = &station->buffers;
    const struct buffer_pair *host = &station->transports[order->transport].host;
    struct place place = {source ? device->send.address : device->receive.address,
                          source ? host->send.address : host->receive.address};
    if (order->flow.span == (source ? SPAN_HOST_TO_DEVICE : SPAN_DEVICE_TO_HOST) ||
        (source ? order->flow.host_source : order->flow.host_destination))
        place.device = nullptr;
    else if (place.device && !order->flow.through_host)
        place.host = nullptr;
    size_t offset = source ? 0 : order->flow.receive_offset;
    return (struct place){place.device ? (char *)place.device + offset : nullptr,
                          place.host ? (char *)place.host + offset : nullptr};
}

static bool fill(const struct station *station, struct place place, size_t bytes, uint64_t key,
                 struct error *error)
{
    if (!place.device) {
        cpu_fill(place.host, bytes, key);
        return true;
    }
    const struct memory_ops *memory = station->memory_ops;
    return memory->fill(station->memory, place.device, bytes, key, error) &&
           (!place.host || memory->copy(station->memory, place.host, place.device, bytes, error));
}

/* Latency flows, and those that only load, check each message as it arrives. */
static bool has_destination(const struct flow_order *order)
{
    enum operation operation = order->flow.operation;
    bool stores = operation == OPERATION_WRITE ||
                  (operation == OPERATION_READ && order->flow.span != SPAN_MEMORY);
    return order->is_destination && stores;
}

bool payload_arm(const struct station *station, const struct flow_order *order, struct error *error)
{
    const struct flow *flow = &order->flow;
    if (span_has_team(flow->span))
        return true; /* see multicast/teams.h */
    if (order->is_source && flow->operation != OPERATION_PINGPONG &&
        !fill(station, place_of(station, order, true), flow->window_bytes, flow->key, error))
        return false;
    return !has_destination(order) ||
           fill(station, place_of(station, order, false), flow->window_bytes, ~flow->key, error);
}

bool payload_check(const struct station *station, const struct flow_order *order,
                   struct error *error)
{
    if (!has_destination(order) || span_has_team(order->flow.span))
        return true;
    const struct flow *flow = &order->flow;
    size_t bytes = order->messages * flow->message_bytes;
    if (bytes > flow->window_bytes)
        bytes = flow->window_bytes;

    struct place place = place_of(station, order, false);
    const struct memory_ops *memory = station->memory_ops;
    struct mismatch mismatch = {0};
    if (!place.device)
        mismatch.words = cpu_check(place.host, bytes, flow->key, &mismatch.first_offset);
    else if ((place.host &&
              !memory->copy(station->memory, place.device, place.host, bytes, error)) ||
             !memory->check(station->memory, place.device, bytes, flow->key, &mismatch, error))
        return false;
    return !mismatch.words ||
           fail(error, ERROR_CORRUPT,
                "%" PRIu64 " of %zu words are wrong, the first at " WORDS_OFFSET "%" PRIu64,
                mismatch.words, bytes / sizeof(uint64_t), mismatch.first_offset);
}
