#include "bench/multicast/member.h"

#include <unistd.h>

static bool join(const struct station *station, struct team_order *order, struct error *error)
{
    const struct station_transport *transport = &station->transports[order->transport];
    struct handshake *invitation = &order->invitation;
    if (invitation->fd_count &&
        !mailbox_receive(station->mailbox, order->serial, invitation, error))
        return false;
    bool joined = transport->ops->multicast->join(transport->instance, invitation, error);
    for (int i = 0; i < invitation->fd_count; i++)
        close(invitation->fds[i]);
    return joined;
}

static bool fill_or_check(const struct station *station, const struct team_order *order,
                          struct mismatch *out, struct error *error)
{
    const struct team_data *data = &order->data;
    const struct buffer *buffer =
        data->in_send ? &station->buffers.send : &station->buffers.receive;
    char *address = (char *)buffer->address + data->offset;
    if (!data->as_numbers) {
        const struct memory_ops *memory = station->memory_ops;
        return order->step == TEAM_FILL
                   ? memory->fill(station->memory, address, data->bytes, data->key, error)
                   : memory->check(station->memory, address, data->bytes, data->key, out, error);
    }
    void *transport = station->transports[order->transport].instance;
    const struct multicast_ops *ops = station->transports[order->transport].ops->multicast;
    return order->step == TEAM_FILL
               ? ops->fill_numbers(transport, address, data->bytes, data->key, data->times, error)
               : ops->check_numbers(transport, address, data->bytes, data->key, data->times, out,
                                    error);
}

bool member_obey(struct station *station, struct team_order *order, struct team_answer *out,
                 struct error *error)
{
    struct station_transport *transport = &station->transports[order->transport];
    const struct multicast_ops *ops = transport->ops->multicast;
    memset(out, 0, offsetof(struct team_answer, invitation.data));
    switch (order->step) {
    case TEAM_ASK:
        out->size = transport->team_size;
        return true;
    case TEAM_LEAVE:
        transport->team_size = 0;
        ops->leave(transport->instance);
        return true;
    case TEAM_FOUND:
        return ops->found(transport->instance, order->size, &out->invitation, error) &&
               (!out->invitation.fd_count || mailbox_send(station->mailbox, &order->mailbox,
                                                          order->serial, &out->invitation, error));
    case TEAM_JOIN:
        return join(station, order, error);
    case TEAM_BIND:
        if (!ops->bind(transport->instance, error))
            return false;
        transport->team_size = order->size;
        return true;
    default:
        return fill_or_check(station, order, &out->mismatch, error);
    }
}
