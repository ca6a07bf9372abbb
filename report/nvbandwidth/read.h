/* Sorts a log's lines by who wrote them, and hands each to the reader of text or of JSON. */
#ifndef MESHBW_NVBANDWIDTH_READ_H
#define MESHBW_NVBANDWIDTH_READ_H

#include "report/lines.h"
#include "report/nvbandwidth/log.h"

/* Whether some line in this text is surely nvbandwidth's. */
bool log_shows_in(const char *text);
/* False sets the log's `why`. */
bool log_read(struct log *log, struct lines *lines);

#endif
