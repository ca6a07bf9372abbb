/* HCCL's rank table, versions 1.0 and 1.2, for the logical SuperPoD that it gives an NPU. */
#ifndef MESHBW_HCCS_RANK_TABLE_H
#define MESHBW_HCCS_RANK_TABLE_H

#include "transports/hccs/npu.h"

enum { SUPERPOD_NAME_BYTES = 128 };

/* `address` is that of the NPU's RoCE port, or empty. `out` is empty if the table has no SuperPoDs.
 */
bool rank_table_find(const char *path, const struct identity *npu, const char *address,
                     char out[SUPERPOD_NAME_BYTES], struct error *error);

#endif
