/* The double of libacl_rt.so: start-up, devices and contexts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/doubles/ascend/runtime.h"

static bool started;
static int visible_count, visible[MAX_NPUS]; /* physical numbers */
static int opened = -1;
static thread_local int *context;
static thread_local const char *first_refusal; /* since it was last asked for */
static thread_local bool is_inner;

int refuse(int code, const char *why)
{
    if (!first_refusal)
        first_refusal = why, is_inner = code == ACL_DRIVER_ERROR;
    return code;
}

const char *aclGetRecentErrMsg(void)
{
    static thread_local char text[512];
    if (!first_refusal)
        return nullptr;
    snprintf(text, sizeof text,
             "%s[PID: %d] 2026-01-02-03:04:05.678.901 %s: %s\n        Solution: see the log.\n",
             is_inner ? "EE9999: Inner Error!\nEE9999" : "", getpid(),
             is_inner ? "(EE9999)" : "Invalid_Argument(EE1001)", first_refusal);
    first_refusal = nullptr;
    return text;
}

int aclInit(const char *configuration)
{
    (void)configuration;
    REQUIRE(!started, ACL_REPEATED_INIT, "aclInit was called before");
    REQUIRE(started = world_load(), ACL_DRIVER_ERROR, "there is no modelled cluster");
    char *list = getenv("ASCEND_RT_VISIBLE_DEVICES");
    for (; visible_count < world.per_host && (!list || *list); visible_count++) {
        visible[visible_count] = list ? (int)strtol(list, &list, 10) : visible_count;
        if (list && *list == ',')
            list++;
    }
    return ACL_SUCCESS;
}

const char *aclrtGetSocName(void)
{
    if (world.npus[world.host * world.per_host].quirks & QUIRK_OLD_CHIP)
        return "Ascend910B";
    return world.is_a3 ? "Ascend910_9392 (modelled)" : "Ascend910B3 (modelled)";
}

int aclrtGetDeviceCount(uint32_t *count)
{
    *count = visible_count;
    return ACL_SUCCESS;
}

#define REQUIRE_DEVICE(device)                                                                     \
    REQUIRE((uint32_t)(device) < (uint32_t)visible_count, ACL_BAD_DEVICE, "no such device")

static int npu_of(uint32_t device)
{
    return world.host * world.per_host + visible[device];
}

int aclrtGetPhyDevIdByLogicDevId(int32_t device, int32_t *physical)
{
    REQUIRE_DEVICE(device);
    *physical = visible[device];
    return ACL_SUCCESS;
}

int aclrtGetDeviceInfo(uint32_t device, int attribute, int64_t *value)
{
    REQUIRE_DEVICE(device);
    int npu = npu_of(device);
    switch (attribute) {
    case 301: /* total memory: little, so that default buffers are small */
        *value = 512 << 20;
        return ACL_SUCCESS;
    case 302: /* L2 */
        *value = 1 << 20;
        return ACL_SUCCESS;
    case 403:
        *value = world_sdid(npu);
        return ACL_SUCCESS;
    case 404: /* the server's id in its SuperPoD */
        *value = world.is_a3 ? world.host : 0x3ff;
        return ACL_SUCCESS;
    case 405:
        *value = world.npus[npu].superpod;
        return ACL_SUCCESS;
    default:
        return refuse(ACL_BAD_PARAMETER, "the double has no such attribute");
    }
}

int aclrtGetDevicesTopo(uint32_t device, uint32_t other, uint64_t *value)
{
    enum { HCCS = 0x1, PIX = 0x2, SIO = 0x20, HCCS_SW = 0x40, BOARD = 8 };
    REQUIRE_DEVICE(device);
    REQUIRE_DEVICE(other);
    if (world.is_a3)
        *value = visible[device] / 2 == visible[other] / 2 ? SIO : HCCS_SW;
    else
        *value = visible[device] / BOARD == visible[other] / BOARD ? HCCS : PIX;
    return ACL_SUCCESS;
}

int aclrtDeviceGetUuid(int32_t device, char uuid[16])
{
    REQUIRE_DEVICE(device);
    REQUIRE(!(world.npus[npu_of(device)].quirks & QUIRK_NO_UUID), ACL_UNSUPPORTED,
            "the driver gives no UUID");
    memset(uuid, 0xa5, 16);
    uuid[15] = (char)npu_of(device);
    return ACL_SUCCESS;
}

/* As in a container, it is not what getpid() gives. */
int32_t bare_pid(void)
{
    return getpid() + (1 << 23);
}

int aclrtDeviceGetBareTgid(int32_t *pid)
{
    *pid = bare_pid();
    return ACL_SUCCESS;
}

int aclrtSetDevice(int32_t device)
{
    REQUIRE_DEVICE(device);
    REQUIRE(opened < 0 || opened == npu_of(device), ACL_BAD_DEVICE,
            "the double holds one NPU in a process: start a rank for each");
    opened = npu_of(device);
    context = &opened;
    streams_reset(opened);
    return ACL_SUCCESS;
}

int aclrtResetDevice(int32_t device)
{
    REQUIRE_DEVICE(device);
    opened = -1;
    return ACL_SUCCESS;
}

int current_npu(void)
{
    return context ? *context : -1;
}

int aclrtGetCurrentContext(void **out)
{
    REQUIRE_CONTEXT();
    *out = context;
    return ACL_SUCCESS;
}

int aclrtSetCurrentContext(void *given)
{
    REQUIRE(given == &opened, ACL_NO_CONTEXT, "it is no context");
    context = given;
    return ACL_SUCCESS;
}
