/* What the doubles of the Ascend runtime, HCCL and the operators share. A process has one NPU. */
#ifndef MESHBW_DOUBLE_ASCEND_RUNTIME_H
#define MESHBW_DOUBLE_ASCEND_RUNTIME_H

#include "tests/doubles/ascend/world.h"

enum {
    ACL_SUCCESS = 0,
    ACL_REPEATED_INIT = 100002,
    ACL_BAD_PARAMETER = 107000,
    ACL_BAD_DEVICE = 107001,
    ACL_NO_CONTEXT = 107002,
    ACL_UNSUPPORTED = 207000,
    ACL_NO_MEMORY = 207001,
    ACL_SYNC_TIMEOUT = 507046,
    ACL_DRIVER_ERROR = 507899,
};

enum { NAME_BYTES = 40, PAUSE_MICROSECONDS = 200 };

/* ---- device.c ---- */

/* Of the calling thread's context, or -1. */
int current_npu(void);
/* Keeps `why` for aclGetRecentErrMsg(). */
int refuse(int code, const char *why);
#define REQUIRE(condition, code, why)                                                              \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return refuse(code, why);                                                              \
    } while (0)
#define REQUIRE_CONTEXT() REQUIRE(current_npu() >= 0, ACL_NO_CONTEXT, "the thread has no context")
int32_t bare_pid(void);

/* ---- memory.c ---- */

enum { HOST_MEMORY = -1 };

/* What an address stands for. The host cannot touch a device address itself. */
struct place {
    char *bytes;
    int npu;          /* or HOST_MEMORY */
    bool is_usable;   /* the range lies within its allocation, and peer access allows it */
    const char *name; /* of a device allocation's file */
    size_t offset;
};

struct place locate(const void *address, size_t bytes);
/* Another process's allocation, as HCCL reaches it. */
char *map_by_name(const char *name);

/* ---- stream.c ---- */

/* Sends in one direction of a communicator, in shared memory. */
enum { RING_MESSAGES = 2048 };
struct ring {
    _Atomic uint64_t sent, received;
    struct message {
        char name[NAME_BYTES];
        size_t offset, bytes;
    } messages[RING_MESSAGES];
};

struct task {
    enum { TASK_COPY, TASK_SEND, TASK_RECEIVE, TASK_EVENT, TASK_WAIT, TASK_WRITE } kind;
    struct place to, from;
    size_t bytes;
    int src, dst; /* NPUs */
    struct route route;
    struct ring *ring;
    struct event *event;
    uint64_t value;
};

int stream_add(void *handle, struct task task);
/* `share` is of the copy engine's rate. */
int stream_copy(void *stream, void *to, const void *from, size_t bytes, double share);
/* How many other streams have HCCL work that is not finished. */
int streams_in_hccl(const void *except);
/* Forgets the flows of a process that held this NPU before. */
void streams_reset(int npu);

#endif
