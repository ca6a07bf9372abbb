#include "tests/gpu/end.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tests/gpu/outcome.h"

enum { SECONDS_BEFORE_HUNG = 120 };

void must(struct end *end, bool succeeded)
{
    if (succeeded)
        return;
    outcome(OUTCOME_FAIL, "%s", end->error.text);
    _exit(1);
}

static void find_engines(struct end *end)
{
    for (int engine = 0; end->ops->engines[engine]; engine++) {
        struct flow flow = {.span = SPAN_LOCAL,
                            .engine = engine,
                            .drives = true,
                            .message_bytes = MESSAGE_ALIGNMENT,
                            .window_bytes = MESSAGE_ALIGNMENT};
        bool begun = end->ops->begin(end->transport, &flow, &end->error);
        must(end, begun || end->error.kind == ERROR_UNSUPPORTED);
        if (begun)
            end->ops->end(end->transport, &flow, &(struct route){0});
        else if (end->socket == NO_PARTNER)
            outcome(OUTCOME_SKIP, "%s", end->error.text);
        end->lacking_engines |= (unsigned)!begun << engine;
    }
}

void end_open(struct end *end, size_t buffer_bytes)
{
    struct error *error = &end->error;
    alarm(SECONDS_BEFORE_HUNG);
    end->memory = end->memory_ops->open(&end->site.device, error);
    must(end, end->memory != nullptr);
    struct transport_setup setup = {.device = &end->site.device, .memory = end->memory};
    end->transport = end->ops->open(&setup, &end->site.card, error);
    must(end, end->transport != nullptr);

    must(end, end->memory_ops->alloc(end->memory, buffer_bytes, &end->device.send, error));
    must(end, end->memory_ops->alloc(end->memory, buffer_bytes, &end->device.receive, error));
    if (end->socket == NO_PARTNER)
        end->host.send.bytes = end->host.receive.bytes = buffer_bytes;
    must(end, end->ops->attach(end->transport, &end->device, &end->host, error));
    find_engines(end);
}

void end_close(struct end *end)
{
    end_meet(end);
    end->ops->disconnect(end->transport);
    end->ops->close(end->transport);
    end->memory_ops->close(end->memory);
}

void end_swap(struct end *end, const struct handshake *out, struct handshake *in)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof out->fds)];
    } control = {.bytes = {0}};
    struct iovec data = {(void *)out, sizeof *out};
    struct msghdr message = {.msg_iov = &data, .msg_iovlen = 1, .msg_control = &control};
    if (out->fd_count) {
        size_t bytes = out->fd_count * sizeof(int);
        control.header.cmsg_len = CMSG_LEN(bytes);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        memcpy(CMSG_DATA(&control.header), out->fds, bytes);
        message.msg_controllen = CMSG_SPACE(bytes);
    }
    ssize_t moved = sendmsg(end->socket, &message, MSG_NOSIGNAL);
    if (moved > 0) {
        data.iov_base = in;
        message.msg_controllen = sizeof control;
        moved = recvmsg(end->socket, &message, 0);
    }
    if (moved == 0 || (moved < 0 && (errno == EPIPE || errno == ECONNRESET)))
        _exit(1); /* the partner's failure is the one to report */
    must(end, (moved == sizeof *in && !(message.msg_flags & MSG_CTRUNC)) ||
                  fail(&end->error, ERROR_FAILED, "lost a message between the two processes"));
    memcpy(in->fds, CMSG_DATA(&control.header), in->fd_count * sizeof(int));
}

void end_meet(struct end *end)
{
    static const struct handshake nothing;
    struct handshake ignored = {0};
    /* A partner that hangs rings first, so that the blame falls on it. */
    alarm(2 * SECONDS_BEFORE_HUNG);
    if (end->socket != NO_PARTNER)
        end_swap(end, &nothing, &ignored);
    alarm(SECONDS_BEFORE_HUNG);
}

enum path_answer end_connect(struct end *end, struct path *out)
{
    struct handshake theirs = {0};
    struct handshake ours = {0};
    memcpy(ours.data, &end->site, sizeof end->site);
    ours.data[sizeof end->site] = end->lacking_engines;
    end_swap(end, &ours, &theirs);
    end->lacking_engines |= theirs.data[sizeof end->site];
    memcpy(&end->peer.site, theirs.data, sizeof end->peer.site);
    end->peer.same_host = true;

    *out = (struct path){0};
    enum path_answer answer =
        end->ops->path(&end->site, &end->peer.site, SPAN_PEERS, out, &end->error);
    if (answer != PATH_FOUND)
        return answer;

    theirs = (struct handshake){0};
    for (int step = 0;; step++) {
        ours = (struct handshake){0};
        enum connect_result result =
            end->ops->connect(end->transport, &end->peer, step, &theirs, &ours, &end->error);
        must(end, result != CONNECT_FAILED);
        for (int i = 0; i < theirs.fd_count; i++)
            close(theirs.fds[i]);
        if (result == CONNECT_DONE)
            return PATH_FOUND;
        end_swap(end, &ours, &theirs);
    }
}

bool end_wait(struct end *end, struct flow *flow, uint64_t *device_ns)
{
    for (;;) {
        enum poll_result result = end->ops->poll(end->transport, flow, device_ns, &end->error);
        if (result == POLL_DELIVERED || result == POLL_FAILED)
            return result == POLL_DELIVERED;
        usleep(50);
    }
}
