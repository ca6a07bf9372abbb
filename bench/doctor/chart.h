/*
 * From the fleet to an exam. An endpoint's set-up has these facts, each only where it applies:
 *
 *   far          whether its worker has no core near its device
 *   unopened     its device is busy, so its worker opened host memory instead
 *   open_error   why its device did not open; with `stops` if that refuses a run
 *   refusals     [{transport, text, port}] of transports that are broken there
 *   memlock_kib  its rank's limit
 *   mpi_uses     [{interface, rdma_device}], on the first endpoint of a rank that looked
 *   ports        [{nic, up, unused}], on a host's first endpoint: its RDMA ports
 *   interfaces   [{nic, up, mtu, nic_rate, nic_pcie_...}], likewise: those that --nic names
 */
#ifndef MESHBW_DOCTOR_CHART_H
#define MESHBW_DOCTOR_CHART_H

#include "bench/doctor/exam.h"
#include "bench/fleet.h"

/* Once the workers are open. */
struct exam chart_exam(const struct fleet *fleet, struct run *run);
/* The text of fleet_locate(), without the host and device of this endpoint. */
const char *chart_unlocated(const struct run *run, uint32_t endpoint, const char *text);

#endif
