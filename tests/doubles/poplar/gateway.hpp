/* What the racks' processes share: a barrier, and the data of a cross-replica copy. */
#ifndef MESHBW_DOUBLE_POPLAR_GATEWAY_HPP
#define MESHBW_DOUBLE_POPLAR_GATEWAY_HPP

#include <cstddef>
#include <cstdint>

/* Takes the place of this rack's earlier process. */
void gateway_join();
/* Where a replica's next message goes. It is there for all after the next gateway_meet(). */
void *gateway_slot(unsigned replica, size_t bytes);
/* False if a rack's process is gone, does not come in time, or is at another `point`. */
bool gateway_meet(uint64_t point, double seconds);
/* The message that was posted before the last gateway_meet(). */
const void *gateway_delivery(unsigned replica, size_t bytes);

#endif
