/* nvbandwidth's JSON, picked out of a log a line at a time. */
#ifndef MESHBW_NVBANDWIDTH_JSON_H
#define MESHBW_NVBANDWIDTH_JSON_H

#include "report/lines.h"
#include "report/nvbandwidth/log.h"

/* The document that one writer has begun. It starts zeroed. */
struct document {
    char *text;
    size_t length, room;
    size_t first_line;
    size_t after_test; /* the length up to the last whole test, for a document that is cut short */
    int depth;
    struct log_launch *launch; /* of the last whole document */
};

/* Whether the line holds the key that only nvbandwidth's JSON has. */
bool document_is_named(const char *text);
/* Whether the line opens a document or belongs to the open one, and is not a launcher's. */
bool document_wants(const struct document *document, const char *text);
/* These two return false with `why` set. A document that is not nvbandwidth's is passed over. */
bool document_take(struct log *log, struct document *document, const struct line *line);
/* At the end of the file. The caller then frees the text. */
bool document_end(struct log *log, struct document *document);

#endif
