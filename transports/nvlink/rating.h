/* From a GPU's wiring to what each of its paths can carry. Pure. */
#ifndef MESHBW_NVLINK_RATING_H
#define MESHBW_NVLINK_RATING_H

#include "transports/nvlink/wiring.h"
#include "transports/plugin.h"

void rate_paths(const struct wiring *wiring, struct inspection *out);

#endif
