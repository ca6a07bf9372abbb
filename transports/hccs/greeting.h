/*
 * A communicator's first messages, under our own deadline. HCCL makes its links in the first
 * send or receive, and on a dead network that call blocks for two minutes or more.
 */
#ifndef MESHBW_HCCS_GREETING_H
#define MESHBW_HCCS_GREETING_H

#include "transports/hccs/npu.h"

enum { GREETING_BYTES = 64 };

/*
 * One message each way, from and to `scratch` on the NPU. Past the deadline it fails with
 * ERROR_UNREACHABLE, and has destroyed the communicator and set it to NULL.
 */
bool greeting_exchange(const struct npu *npu, void **communicator, int rank, void *scratch,
                       double seconds, struct error *error);

#endif
