/* What a rank's worker can see of its limits, its interfaces, and its driver's use of the network.
 */
#ifndef MESHBW_DOCTOR_SURROUNDINGS_H
#define MESHBW_DOCTOR_SURROUNDINGS_H

#include <net/if.h>

#include "bench/options.h"

enum { MAX_MPI_USES = 24 };

struct surroundings {
    uint64_t lockable_bytes; /* UINT64_MAX where nothing limits them */
    int interface_count;
    struct interface {
        char name[IF_NAMESIZE];
        bool up;
        int mtu;
        float gbit, width, width_max, gt_per_s, gt_per_s_max; /* 0 or less where unknown */
    } interfaces[MAX_NICS];                                   /* those that --nic names */
    int mpi_use_count;                                        /* -1 if they were not seen */
    struct mpi_use {
        char interface[IF_NAMESIZE]; /* has the address of a TCP connection to another host */
        char rdma_device[32];        /* under that interface; with none, one that is open */
    } mpi_uses[MAX_MPI_USES];
};

/* `nics` are names that exist here, comma-separated. `driver` is 0 to leave MPI out. */
void surroundings_survey(const char *nics, pid_t driver, struct surroundings *out);

#endif
