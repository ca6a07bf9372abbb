/* What this process can learn about the host that it runs on. */
#ifndef MESHBW_HOST_H
#define MESHBW_HOST_H

#include <sched.h>

#include "bench/options.h"
#include "transports/plugin.h"

struct host_facts {
    char name[72];
    char boot_id[40];       /* equal on hosts that share a kernel, and so its cores and memory */
    uint64_t network;       /* the network namespace */
    uint64_t memory_bytes;  /* available to this job */
    cpu_set_t cpus;         /* what the launcher allows */
    int granted_gpus;       /* what Slurm gave the job here; 0 where it does not say */
    int accelerators;       /* host_survey() leaves it 0, for host_count_accelerators() */
    struct port_list ports; /* host_survey() leaves it empty, for plugins_list_ports() */
};

void host_survey(struct host_facts *out);
/* Those on the PCI bus, with a driver or not. 0 if the user asked for host memory. */
int host_count_accelerators();
/* Whether these, which the host's ranks see between them, can all be the job's own. */
bool host_owns(const struct host_facts *host, const struct device *const devices[], int count,
               struct error *error);
/* Copies the names that exist here to `present`. Bit i of the result is set if name i does. */
uint64_t host_find_nics(const char *names, char present[NIC_LIST_BYTES]);
/* The names of this host's network devices, comma-separated. */
void host_list_nics(char *out, size_t size);

#endif
