#include "transports/hccs/greeting.h"

#include <pthread.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static const double ABORT_SECONDS = 2;
enum { ABORT_TRIES = 20, ABORT_PAUSE_MICROSECONDS = 100000 };

struct greeting {
    void *context, *communicator, *scratch;
    int rank;
    int milliseconds;
    bool done;
    struct error error;
};

static void *exchange(void *argument)
{
    struct greeting *greeting = argument;
    struct error *error = &greeting->error;
    void *stream;
    if (!ACL_CALL(error, aclrtSetCurrentContext, greeting->context) ||
        !ACL_CALL(error, aclrtCreateStream, &stream))
        return nullptr;
    bool going = true;
    for (int sender = 0; going && sender < 2; sender++)
        going = sender == greeting->rank
                    ? HCCL_CALL(error, HcclSend, greeting->scratch, GREETING_BYTES, HCCL_INT8,
                                !greeting->rank, greeting->communicator, stream)
                    : HCCL_CALL(error, HcclRecv, greeting->scratch, GREETING_BYTES, HCCL_INT8,
                                !greeting->rank, greeting->communicator, stream);
    greeting->done =
        going && ACL_CALL(error, aclrtSynchronizeStreamWithTimeout, stream, greeting->milliseconds);
    cann.aclrtDestroyStreamForce(stream);
    return nullptr;
}

static bool ends_within(pthread_t thread, double seconds)
{
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    long long nanoseconds = deadline.tv_nsec + (long long)(seconds * 1e9);
    deadline.tv_sec += nanoseconds / 1000000000;
    deadline.tv_nsec = nanoseconds % 1000000000;
    return pthread_timedjoin_np(thread, nullptr, &deadline) == 0;
}

bool greeting_exchange(const struct npu *npu, void **communicator, int rank, void *scratch,
                       double seconds, struct error *error)
{
    struct greeting *greeting = malloc(sizeof *greeting);
    if (!greeting)
        return fail(error, ERROR_FAILED, "out of host memory");
    *greeting = (struct greeting){npu->context, *communicator, scratch, rank,
                                  .milliseconds = (int)((seconds + ABORT_SECONDS / 2) * 1000)};
    pthread_t thread;
    int problem = pthread_create(&thread, nullptr, exchange, greeting);
    if (problem || ends_within(thread, seconds)) {
        bool done = greeting->done;
        *error = greeting->error;
        free(greeting);
        return problem ? fail(error, ERROR_FAILED, "pthread_create: %s", strerror(problem)) : done;
    }
    /* This is how HCCL lets another thread end a call that waits for a link. */
    for (int i = 0; i < ABORT_TRIES && cann.HcclCommDestroy(*communicator) == HCCL_TRY_AGAIN; i++)
        usleep(ABORT_PAUSE_MICROSECONDS); /* the call is in another part of its work */
    *communicator = nullptr;
    if (ends_within(thread, ABORT_SECONDS))
        free(greeting);
    else
        pthread_detach(thread); /* it keeps its greeting */
    return fail(error, ERROR_UNREACHABLE, "HCCL made no link in %g s", seconds);
}
