/* The modelled Ascend cluster, as family.py describes it. NPUs are numbered across all hosts. */
#ifndef MESHBW_DOUBLE_ASCEND_WORLD_H
#define MESHBW_DOUBLE_ASCEND_WORLD_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_NPUS = 64 };

/* Flows on a switched medium share the ports at their ends. */
enum medium { MEDIUM_NONE, MEDIUM_DEDICATED, MEDIUM_HCCS_SWITCH, MEDIUM_ROCE, MEDIUM_COUNT };
enum damage { DAMAGE_NONE, DAMAGE_CORRUPT, DAMAGE_HANG };
enum port { PORT_UP, PORT_DOWN, PORT_UNADDRESSED };
/* Bits. */
enum quirk {
    QUIRK_FULL = 1,
    QUIRK_SMALL_MTU = 2,
    QUIRK_BUSY_TOOL = 4,
    QUIRK_OTHER_TLS = 8,
    QUIRK_OLD_CHIP = 16,
    QUIRK_NO_UUID = 32,
    QUIRK_NO_EXPORT = 64,
    QUIRK_IGNORES_ID = 128,
};

struct route {
    enum medium medium;
    enum damage damage;
    double rate, latency; /* bytes a nanosecond, and nanoseconds */
};

struct world {
    int host; /* of this process */
    int hosts, per_host;
    bool is_a3, roce_is_routed;
    double core_share, hccl_overhead; /* of the copy engine's rate; nanoseconds a message */
    struct route to_host;
    struct {
        int superpod;
        enum port port;
        unsigned quirks;
    } npus[MAX_NPUS];
    struct route direct[MAX_NPUS][MAX_NPUS], roce[MAX_NPUS][MAX_NPUS];
};

extern struct world world;

/* False outside the runner. */
bool world_load(void);
bool world_roce_joins(int a, int b);
uint32_t world_sdid(int npu);

static inline int world_host_of(int npu)
{
    return npu / world.per_host;
}

#endif
