/* The NVML double: NVLinks, and the field values that each generation answers. */
#include <stdio.h>

#include "nvml.h"

enum field_id {
    ECC_MODE = 1,
    ECC_SINGLE_BIT = 3,
    ECC_DOUBLE_BIT = 4,
    CRC_TOTAL = 38,
    REPLAY_TOTAL = 52,
    RECOVERY_TOTAL = 59,
    COMMON_SPEED = 90,
    LINK_COUNT = 91,
    PCIE_REPLAYS = 94,
    SWITCH_LINK_COUNT = 147,
    DL_REPLAY = 161,
    DL_RECOVERY = 162,
    DL_CRC = 163,
    LINK_SPEED = 164,
    LINK_STATE = 165,
    C2C_COUNT = 170,
    C2C_SPEED = 172,
    RECEIVE_ERRORS = 208,
    INTEGRITY_ERRORS = 211,
    RECOVERY_EVENTS = 215,
    SYMBOL_ERRORS = 221,
};

enum { AMPERE = 8, HOPPER = 9, BLACKWELL = 10 };
enum { TYPE_UNSIGNED = 1, TYPE_UNSIGNED_LONG_LONG = 3 };
enum { LINK_INACTIVE, LINK_ACTIVE, LINK_ASLEEP };
enum { FAR_END_GPU = 0, FAR_END_SWITCH = 2 };
enum { C2C_MBPS = 44712, NO_VALUE = -1 };

struct field {
    unsigned id, scope;
    long long timestamp, latency;
    unsigned type;
    enum status status;
    union {
        unsigned narrow;
        unsigned long long wide;
    } value;
};

struct pci {
    char short_address[16];
    unsigned domain, bus, device, product, subsystem;
    char address[32];
};

static unsigned active_links(int gpu)
{
    return world.nvlinks - world.gpu[gpu].lost_links;
}

/* Link 0 has them all. */
static int64_t link_errors(int gpu, unsigned link)
{
    return gpu_has(gpu, GPU_LINK_ERRORS) && link == 0 ? (int64_t)world.shared->transfers[gpu] : 0;
}

static int64_t only_on(int generation, int64_t value)
{
    return world.major == generation ? value : NO_VALUE;
}

static int64_t link_value(int gpu, enum field_id id, unsigned link)
{
    if (link >= (unsigned)world.nvlinks || world.major < HOPPER)
        return NO_VALUE;
    bool active = link < active_links(gpu);
    switch (id) {
    case LINK_STATE:
        if (active && world.major >= BLACKWELL && link % 2)
            return LINK_ASLEEP;
        return active ? LINK_ACTIVE : LINK_INACTIVE;
    case LINK_SPEED:
        return active ? world.link_mbps : 0;
    case DL_REPLAY:
    case DL_CRC:
        return only_on(HOPPER, link_errors(gpu, link));
    case DL_RECOVERY:
        return only_on(HOPPER, 0);
    case RECEIVE_ERRORS:
    case SYMBOL_ERRORS:
        return only_on(BLACKWELL, link_errors(gpu, link));
    case INTEGRITY_ERRORS:
    case RECOVERY_EVENTS:
        return only_on(BLACKWELL, 0);
    default:
        return NO_VALUE;
    }
}

static int64_t field_value(int gpu, enum field_id id, unsigned scope)
{
    switch (id) {
    case ECC_MODE:
        return 1;
    case ECC_SINGLE_BIT:
    case ECC_DOUBLE_BIT:
    case PCIE_REPLAYS:
        return 0;
    case LINK_COUNT:
        return world.nvlinks;
    case SWITCH_LINK_COUNT:
        return world.direct ? 0 : active_links(gpu);
    case C2C_COUNT:
        return world.c2c_links ? world.c2c_links : NO_VALUE;
    case C2C_SPEED:
        return scope < (unsigned)world.c2c_links ? C2C_MBPS : NO_VALUE;
    case COMMON_SPEED:
        return world.nvlinks ? only_on(AMPERE, world.link_mbps) : NO_VALUE;
    case CRC_TOTAL:
    case REPLAY_TOTAL:
        return world.nvlinks ? only_on(AMPERE, link_errors(gpu, 0)) : NO_VALUE;
    case RECOVERY_TOTAL:
        return world.nvlinks ? only_on(AMPERE, 0) : NO_VALUE;
    default:
        return link_value(gpu, id, scope);
    }
}

enum status nvmlDeviceGetFieldValues(const struct device *device, int count, struct field *fields)
{
    ENTER(device, count > 0 && fields);
    for (struct field *field = fields; field < fields + count; field++) {
        int64_t value = field_value(device->gpu, field->id, field->scope);
        field->status = value == NO_VALUE ? NOT_SUPPORTED : SUCCESS;
        /* What the type or the status leaves undefined is not zero. */
        field->value.wide = 0x5a5a5a5a5a5a5a5a;
        bool narrow = field->id == ECC_MODE || field->id == LINK_STATE || field->id == LINK_COUNT;
        field->type = narrow ? TYPE_UNSIGNED : TYPE_UNSIGNED_LONG_LONG;
        if (value != NO_VALUE && narrow)
            field->value.narrow = (unsigned)value;
        else if (value != NO_VALUE)
            field->value.wide = value;
    }
    return SUCCESS;
}

enum status nvmlDeviceGetNvLinkState(const struct device *device, unsigned link, unsigned *active)
{
    ENTER(device, link < (unsigned)world.nvlinks && active);
    if (world.major >= BLACKWELL)
        return NOT_SUPPORTED;
    *active = link < active_links(device->gpu);
    return SUCCESS;
}

enum status nvmlDeviceGetNvLinkRemoteDeviceType(const struct device *device, unsigned link,
                                                unsigned *type)
{
    ENTER(device, link < (unsigned)world.nvlinks && type);
    *type = world.direct ? FAR_END_GPU : FAR_END_SWITCH;
    return SUCCESS;
}

/* The board has four sockets, however many of its GPUs the run was given. */
enum status nvmlDeviceGetNvLinkRemotePciInfo_v2(const struct device *device, unsigned link,
                                                struct pci *out)
{
    enum { SOCKETS = 4 };
    ENTER(device, link < (unsigned)world.nvlinks && out);
    if (!world.direct)
        return NOT_SUPPORTED;
    unsigned socket = (device->gpu % world.gpus_per_host + 1 + link % (SOCKETS - 1)) % SOCKETS;
    *out = (struct pci){.bus = pci_bus_of(0) + socket};
    snprintf(out->address, sizeof out->address, "00000000:%02X:00.0", out->bus);
    return SUCCESS;
}
