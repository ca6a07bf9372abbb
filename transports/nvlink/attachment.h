/* A GPU's device file, and where its NVLinks go. */
#ifndef MESHBW_NVLINK_ATTACHMENT_H
#define MESHBW_NVLINK_ATTACHMENT_H

#include "transports/plugin.h"

bool attachment_read(const struct device *device, struct attachment *out, struct error *error);

#endif
