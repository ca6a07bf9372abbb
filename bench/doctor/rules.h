/* doctor's checks. They read only the exam, in time that grows with its endpoints. */
#ifndef MESHBW_DOCTOR_RULES_H
#define MESHBW_DOCTOR_RULES_H

#include "bench/doctor/exam.h"

void rules_apply(struct exam *exam);
/* Lists every check but the present one as not made. */
void rules_forgo(struct exam *exam, const char *why);

/* Reports what it finds. Returns NULL, or why the check could not be made everywhere. */
typedef const char *rule(struct exam *exam);

/* devices.c */
rule check_counts, check_devices, check_busy, check_throttling, check_links, check_domains,
    check_imex, check_pcie, check_versions, check_binding;
/* network.c */
rule check_ports, check_speed, check_mtu, check_gid, check_memlock, check_gpudirect, check_mpi;
/* transports.c */
rule check_transports, check_paths;

/* Reports the transports' refusals that mention `topic`, each only once. Returns how many. */
size_t report_refusals(struct exam *exam, const char *topic);

#define NOT_OPENED "busy devices were not opened"

#endif
