/* What an endpoint publishes about its GPU, and the path that follows from two such cards. */
#ifndef MESHBW_NVLINK_PATH_H
#define MESHBW_NVLINK_PATH_H

#include "transports/nvlink/context.h"

bool path_write_card(const struct context *context, struct card *out, struct error *error);

/* transport_ops.path */
/* Adds whether the GPU can export its memory to the other hosts of its domain. */
void path_inspect(const struct context *context, struct inspection *out);
enum path_answer path_between(const struct site *src, const struct site *dst, enum span span,
                              struct path *out, struct error *why);

#endif
