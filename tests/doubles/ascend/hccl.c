/* The double of libhccl.so, for communicators of two. It picks its links as HCCL's manual says. */
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "tests/doubles/ascend/runtime.h"
#include "tests/doubles/description.h"

enum { HCCL_SUCCESS, HCCL_E_PARA, HCCL_E_INTERNAL = 4, HCCL_E_UNAVAIL = 7, HCCL_E_TIMEOUT = 9 };
enum { HCCL_E_TCP_CONNECT = 11, HCCL_E_AGAIN = 20 };
enum { ROOT_INFO_BYTES = 4108, LINK_SECONDS = 140, AI_CPUS = 6, ID_BYTES = 128 };

struct member {
    int npu;
    char superpod[ID_BYTES];
    bool avoids_hccs, is_cut_off;
};

struct shared {
    struct member members[2];
    atomic_int joined, linked;
    struct ring rings[2]; /* by sender */
};

struct communicator {
    struct shared *shared;
    int rank;
    bool by_roce, is_linked, was_busy;
    atomic_bool is_linking, is_destroyed;
};

static atomic_int link_waits;

const char *HcclGetErrorString(int code)
{
    return code == HCCL_E_TIMEOUT ? "timeout" : code == HCCL_E_PARA ? "parameter error" : "error";
}

static const char *variable(const char *name)
{
    return getenv(name) ? getenv(name) : "";
}

/* The environment counts as it was at the first call. */
static struct member self(void)
{
    static struct member own = {.npu = -1};
    if (own.npu < 0) {
        own.npu = current_npu();
        own.avoids_hccs = !strcmp(variable("HCCL_INTER_HCCS_DISABLE"), "TRUE");
        /* Only loopback joins the modelled hosts, and it is HCCL's last choice. */
        own.is_cut_off = strcmp(variable("HCCL_IF_IP"), "127.0.0.1") != 0;
        snprintf(own.superpod, ID_BYTES, "%s", variable("HCCL_LOGIC_SUPERPOD_ID"));
        if (!*own.superpod || world.npus[own.npu].quirks & QUIRK_IGNORES_ID)
            snprintf(own.superpod, ID_BYTES, "%d", world.npus[own.npu].superpod);
    }
    return own;
}

int HcclGetRootInfo(char *root)
{
    static int serial;
    if (current_npu() < 0)
        return HCCL_E_INTERNAL;
    /* The real one would go on, beside a thread that is stuck for two minutes. */
    REQUIRE(!link_waits, HCCL_E_UNAVAIL, "an earlier call still waits for its link");
    snprintf(root, ROOT_INFO_BYTES, "hccl%d-%d-%d", self().npu, getpid(), serial++);
    return HCCL_SUCCESS;
}

static int await_both(atomic_int *count, bool can_succeed, const atomic_bool *is_destroyed)
{
    ++*count;
    for (time_t start = time(nullptr); *count < 2 || !can_succeed;
         usleep(10 * PAUSE_MICROSECONDS)) {
        if (*is_destroyed)
            return HCCL_E_INTERNAL;
        if (time(nullptr) - start > LINK_SECONDS)
            return HCCL_E_TIMEOUT;
    }
    return HCCL_SUCCESS;
}

/* It needs only the hosts' network, so it succeeds when RoCE is down. */
int HcclCommInitRootInfo(uint32_t ranks, const char *root, uint32_t rank, void **out)
{
    if (ranks != 2 || rank >= ranks || strncmp(root, "hccl", 4) != 0 || current_npu() < 0)
        return HCCL_E_PARA;
    struct shared *shared = map_shared(root, sizeof *shared);
    if (!shared)
        return HCCL_E_INTERNAL;
    struct communicator *communicator = *out = calloc(1, sizeof *communicator);
    communicator->shared = shared;
    const struct member *a = &shared->members[0], *b = &shared->members[1];
    communicator->rank = (int)rank;
    shared->members[rank] = self();
    int code = await_both(&shared->joined, true, &communicator->is_destroyed);
    communicator->by_roce =
        world_host_of(a->npu) != world_host_of(b->npu) &&
        (!world.is_a3 || a->avoids_hccs || strcmp(a->superpod, b->superpod) != 0);
    if (a->npu == b->npu || (!communicator->by_roce && !world.direct[a->npu][b->npu].medium))
        return HCCL_E_PARA;
    REQUIRE(world_host_of(a->npu) == world_host_of(b->npu) || !(a->is_cut_off || b->is_cut_off),
            HCCL_E_TCP_CONNECT, "the host's interface does not reach the root");
    REQUIRE(!((world.npus[a->npu].quirks ^ world.npus[b->npu].quirks) & QUIRK_OTHER_TLS),
            HCCL_E_PARA, "the ranks differ in their TLS switch");
    REQUIRE(!communicator->by_roce || world.npus[a->npu].port != PORT_UNADDRESSED ||
                world.npus[b->npu].port != PORT_UNADDRESSED,
            HCCL_E_PARA, "two ranks have the same device IP");
    return code;
}

int HcclCommDestroy(void *handle)
{
    struct communicator *communicator = handle;
    if (communicator->is_linking && !communicator->was_busy) {
        communicator->was_busy = true;
        return HCCL_E_AGAIN;
    }
    communicator->is_destroyed = true;
    while (communicator->is_linking)
        usleep(PAUSE_MICROSECONDS);
    munmap(communicator->shared, sizeof *communicator->shared);
    free(communicator);
    return HCCL_SUCCESS;
}

/* Links are made in the first operation, which blocks meanwhile. */
static int make_link(struct communicator *communicator)
{
    struct shared *shared = communicator->shared;
    communicator->is_linking = true;
    link_waits++;
    bool joins =
        !communicator->by_roce || world_roce_joins(shared->members[0].npu, shared->members[1].npu);
    int code = await_both(&shared->linked, joins, &communicator->is_destroyed);
    communicator->is_linked = !code;
    link_waits--;
    communicator->is_linking = false;
    return code;
}

static int transfer(bool sends, void *address, uint64_t count, int type, uint32_t peer,
                    struct communicator *communicator, void *stream)
{
    struct place place = locate(address, count);
    if (type != 0 || peer != !communicator->rank || !place.is_usable || place.npu != current_npu())
        return HCCL_E_PARA;
    int code = communicator->is_linked ? HCCL_SUCCESS : make_link(communicator);
    if (code)
        return code;
    /* The real one would block. */
    if (streams_in_hccl(stream) >= AI_CPUS)
        return HCCL_E_UNAVAIL;
    struct shared *shared = communicator->shared;
    int sender = sends ? communicator->rank : (int)peer;
    struct task task = {sends ? TASK_SEND : TASK_RECEIVE,
                        place,
                        place,
                        count,
                        shared->members[sender].npu,
                        shared->members[!sender].npu,
                        .ring = &shared->rings[sender]};
    task.route = (communicator->by_roce ? world.roce : world.direct)[task.src][task.dst];
    task.route.latency += world.hccl_overhead;
    return stream_add(stream, task) ? HCCL_E_INTERNAL : HCCL_SUCCESS;
}

int HcclSend(void *from, uint64_t count, int type, uint32_t peer, void *communicator, void *stream)
{
    return transfer(true, from, count, type, peer, communicator, stream);
}

int HcclRecv(void *to, uint64_t count, int type, uint32_t peer, void *communicator, void *stream)
{
    return transfer(false, to, count, type, peer, communicator, stream);
}
