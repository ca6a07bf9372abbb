/*
 * Our declarations of the calls that we make into Huawei's CANN, as of 8.5. The libraries are
 * loaded at run time, so a build needs no toolkit. All their enumerations are passed as int.
 */
#ifndef MESHBW_HCCS_CANN_H
#define MESHBW_HCCS_CANN_H

#include "transports/plugin.h"

enum {
    ATTRIBUTE_MEMORY_BYTES = 301,
    ATTRIBUTE_CACHE_BYTES = 302,
    ATTRIBUTE_SDID = 403,
    ATTRIBUTE_SERVER_ID = 404,
    ATTRIBUTE_SUPERPOD_ID = 405,
    NO_SUPERPOD_SERVER = 0x3ff,

    TOPOLOGY_HCCS = 0x1,
    TOPOLOGY_SIO = 0x20,
    TOPOLOGY_HCCS_SWITCH = 0x40,

    COPY_HOST_TO_DEVICE = 1,
    COPY_DEVICE_TO_HOST = 2,
    COPY_DEVICE_TO_DEVICE = 3,

    MALLOC_HUGE_ONLY = 1,
    EVENT_TIME_LINE = 0x8,
    EVENT_COMPLETE = 1,
    WAIT_AT_LEAST = 0,
    IMPORT_WITH_PEER_ACCESS = 1,
    IPC_KEY_BYTES = 65,
    ACL_OUT_OF_MEMORY = 207001,

    TENSOR_INT32 = 3,
    TENSOR_FORMAT_ND = 2,

    HCCL_INT8 = 0,
    HCCL_ROOT_INFO_BYTES = 4108,
    HCCL_BAD_PARAMETER = 1,
    HCCL_TRY_AGAIN = 20,
};

struct server_pids {
    uint32_t sdid;
    int32_t *pids;
    size_t count;
};

struct hccl_root_info {
    char bytes[HCCL_ROOT_INFO_BYTES];
};

/* X(result, name, parameters). Contexts, streams, events, tensors and communicators are void *. */
#define ACL_FUNCTIONS(X)                                                                           \
    X(int, aclInit, (const char *configuration))                                                   \
    X(const char *, aclGetRecentErrMsg, (void))                                                    \
    X(const char *, aclrtGetSocName, (void))                                                       \
    X(int, aclrtGetDeviceCount, (uint32_t *count))                                                 \
    X(int, aclrtGetDeviceInfo, (uint32_t device, int attribute, int64_t *value))                   \
    X(int, aclrtGetDevicesTopo, (uint32_t device, uint32_t other, uint64_t *links))                \
    X(int, aclrtGetPhyDevIdByLogicDevId, (int32_t device, int32_t *physical))                      \
    X(int, aclrtDeviceGetUuid, (int32_t device, unsigned char uuid[16]))                           \
    X(int, aclrtDeviceGetBareTgid, (int32_t *pid))                                                 \
    X(int, aclrtSetDevice, (int32_t device))                                                       \
    X(int, aclrtResetDevice, (int32_t device))                                                     \
    X(int, aclrtGetCurrentContext, (void **context))                                               \
    X(int, aclrtSetCurrentContext, (void *context))                                                \
    X(int, aclrtMalloc, (void **address, size_t bytes, int policy))                                \
    X(int, aclrtFree, (void *address))                                                             \
    X(int, aclrtMallocHost, (void **address, size_t bytes))                                        \
    X(int, aclrtFreeHost, (void *address))                                                         \
    X(int, aclrtMemcpy, (void *to, size_t room, const void *from, size_t bytes, int kind))         \
    X(int, aclrtMemcpyAsync,                                                                       \
      (void *to, size_t room, const void *from, size_t bytes, int kind, void *stream))             \
    X(int, aclrtIpcMemGetExportKey,                                                                \
      (void *address, size_t bytes, char *key, size_t key_bytes, uint64_t flags))                  \
    X(int, aclrtIpcMemSetImportPid, (const char *key, int32_t *pids, size_t count))                \
    X(int, aclrtIpcMemImportPidInterServer,                                                        \
      (const char *key, struct server_pids *servers, size_t count))                                \
    X(int, aclrtIpcMemImportByKey, (void **address, const char *key, uint64_t flags))              \
    X(int, aclrtIpcMemClose, (const char *key))                                                    \
    X(int, aclrtCreateStream, (void **stream))                                                     \
    X(int, aclrtDestroyStream, (void *stream))                                                     \
    X(int, aclrtDestroyStreamForce, (void *stream))                                                \
    X(int, aclrtSynchronizeStreamWithTimeout, (void *stream, int32_t milliseconds))                \
    X(int, aclrtValueWait, (void *address, uint64_t value, uint32_t test, void *stream))           \
    X(int, aclrtValueWrite, (void *address, uint64_t value, uint32_t flags, void *stream))         \
    X(int, aclrtCreateEventExWithFlag, (void **event, uint32_t flags))                             \
    X(int, aclrtDestroyEvent, (void *event))                                                       \
    X(int, aclrtRecordEvent, (void *event, void *stream))                                          \
    X(int, aclrtQueryEventStatus, (void *event, int *status))                                      \
    X(int, aclrtEventElapsedTime, (float *milliseconds, void *start, void *end))

/* Later releases have these. */
#define ACL_OPTIONAL_FUNCTIONS(X)                                                                  \
    X(int, aclrtDeviceGetPCIBusId, (int32_t device, char *text, int32_t bytes))

#define HCCL_FUNCTIONS(X)                                                                          \
    X(const char *, HcclGetErrorString, (int code))                                                \
    X(int, HcclGetRootInfo, (struct hccl_root_info * root))                                        \
    X(int, HcclCommInitRootInfo,                                                                   \
      (uint32_t ranks, const struct hccl_root_info *root, uint32_t rank, void **communicator))     \
    X(int, HcclCommDestroy, (void *communicator))                                                  \
    X(int, HcclSend,                                                                               \
      (void *from, uint64_t count, int type, uint32_t rank, void *communicator, void *stream))     \
    X(int, HcclRecv,                                                                               \
      (void *to, uint64_t count, int type, uint32_t rank, void *communicator, void *stream))

#define OPERATOR_FUNCTIONS(X)                                                                      \
    X(void *, aclCreateTensor,                                                                     \
      (const int64_t *shape, uint64_t dimensions, int type, const int64_t *strides,                \
       int64_t offset, int format, const int64_t *stored_shape, uint64_t stored_dimensions,        \
       void *address))                                                                             \
    X(int, aclDestroyTensor, (const void *tensor))                                                 \
    X(int, aclnnInplaceCopyGetWorkspaceSize,                                                       \
      (void *to, const void *from, uint64_t *workspace_bytes, void **executor))                    \
    X(int, aclnnInplaceCopy,                                                                       \
      (void *workspace, uint64_t workspace_bytes, void *executor, void *stream))

#define CANN_FUNCTIONS(X)                                                                          \
    ACL_FUNCTIONS(X) ACL_OPTIONAL_FUNCTIONS(X) HCCL_FUNCTIONS(X) OPERATOR_FUNCTIONS(X)

/* NOLINTNEXTLINE(bugprone-macro-parentheses): it makes a declaration */
#define CANN_POINTER(result, name, parameters) result(*name) parameters;
extern struct cann {
    CANN_FUNCTIONS(CANN_POINTER)
} cann;

/* Each may be called again. The first also starts the runtime, which the others need. */
bool cann_load_runtime(struct error *error);
bool cann_load_hccl(struct error *error);
bool cann_load_operators(struct error *error);

bool acl_succeeded(int code, const char *call, struct error *error);
/* For a call that may fail. It drops the explanation, which would be given for the next error. */
bool acl_answered(int code);
bool hccl_succeeded(int code, const char *call, struct error *error);
#define ACL_CALL(error, function, ...) acl_succeeded(cann.function(__VA_ARGS__), #function, error)
#define HCCL_CALL(error, function, ...) hccl_succeeded(cann.function(__VA_ARGS__), #function, error)

#endif
