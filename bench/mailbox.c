#include "bench/mailbox.h"

#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { NAME_BYTES = 6 };

union control {
    struct cmsghdr alignment;
    char bytes[CMSG_SPACE(HANDSHAKE_FDS * sizeof(int)) + CMSG_SPACE(sizeof(struct ucred))];
};

int mailbox_open(struct mailbox_address *out, struct error *error)
{
    int mailbox = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), on = 1;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t length = sizeof address;
    if (mailbox < 0 || setsockopt(mailbox, SOL_SOCKET, SO_PASSCRED, &on, sizeof on) != 0 ||
        bind(mailbox, (struct sockaddr *)&address, sizeof address.sun_family) != 0 ||
        getsockname(mailbox, (struct sockaddr *)&address, &length) != 0) {
        fail(error, ERROR_FAILED, "cannot open a local socket: %m");
        if (mailbox >= 0)
            close(mailbox);
        return -1;
    }
    memcpy(out->name, address.sun_path, NAME_BYTES);
    return mailbox;
}

bool mailbox_send(int mailbox, const struct mailbox_address *to, uint64_t serial,
                  const struct handshake *handshake, struct error *error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, to->name, NAME_BYTES);
    size_t fd_bytes = handshake->fd_count * sizeof(int);
    union control control = {.bytes = ""};
    struct msghdr message = {
        .msg_name = &address,
        .msg_namelen = offsetof(struct sockaddr_un, sun_path) + NAME_BYTES,
        .msg_iov = &(struct iovec){&serial, sizeof serial},
        .msg_iovlen = 1,
        .msg_control = control.bytes,
        .msg_controllen = CMSG_SPACE(fd_bytes),
    };
    struct cmsghdr *header = &control.alignment;
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(fd_bytes);
    memcpy(CMSG_DATA(header), handshake->fds, fd_bytes);
    return sendmsg(mailbox, &message, MSG_NOSIGNAL) >= 0 ||
           fail(error, ERROR_UNREACHABLE, "cannot pass a file descriptor to the peer: %m");
}

/* Takes the descriptors out of a message, and says whether our own user sent it. */
static bool unpack(struct msghdr *message, int fds[], int *count)
{
    bool ours = false;
    for (struct cmsghdr *header = CMSG_FIRSTHDR(message); header;
         header = CMSG_NXTHDR(message, header)) {
        if (header->cmsg_type == SCM_RIGHTS) {
            *count = (int)((header->cmsg_len - CMSG_LEN(0)) / sizeof(int));
            memcpy(fds, CMSG_DATA(header), *count * sizeof(int));
        } else if (header->cmsg_type == SCM_CREDENTIALS) {
            struct ucred sender;
            memcpy(&sender, CMSG_DATA(header), sizeof sender);
            ours = sender.uid == getuid();
        }
    }
    return ours;
}

bool mailbox_receive(int mailbox, uint64_t serial, struct handshake *handshake, struct error *error)
{
    for (;;) {
        uint64_t sent_serial = 0;
        union control control;
        struct msghdr message = {
            .msg_iov = &(struct iovec){&sent_serial, sizeof sent_serial},
            .msg_iovlen = 1,
            .msg_control = control.bytes,
            .msg_controllen = sizeof control.bytes,
        };
        if (recvmsg(mailbox, &message, MSG_CMSG_CLOEXEC) < 0)
            return fail(error, ERROR_UNREACHABLE,
                        "the peer's file descriptors did not arrive (%m); check ulimit -n");
        int fds[sizeof control / sizeof(int)], count = 0;
        if (unpack(&message, fds, &count) && sent_serial == serial &&
            count == handshake->fd_count) {
            memcpy(handshake->fds, fds, count * sizeof(int));
            return true;
        }
        for (int i = 0; i < count; i++)
            close(fds[i]);
    }
}
