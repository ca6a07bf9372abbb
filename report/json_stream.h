/* Walks the containers of a JSON file that is too large to be a tree. Jansson parses the values. */
#ifndef MESHBW_JSON_STREAM_H
#define MESHBW_JSON_STREAM_H

#include <jansson.h>

#include "report/why.h"

enum { JSON_STREAM_MOST_VALUE_BYTES = 64 << 20 };

/* The first failure is kept in `why`. After it, every container looks empty. */
struct json_stream {
    FILE *file;
    const char *path;
    char *why;
    bool failed;
    bool just_opened;
    int next; /* the first character that has not been used */
    size_t line;
    char *text; /* the last value read */
    size_t length, capacity;
};

/* Release it with json_stream_close(), even if it has failed. */
struct json_stream json_stream_open(const char *path, char why[WHY_BYTES]);
void json_stream_close(struct json_stream *stream);
/* Always returns false. */
__attribute__((format(printf, 2, 3))) bool json_stream_fail(struct json_stream *stream,
                                                            const char *format, ...);
/* Passes the bracket or brace that opens a container. */
bool json_stream_enter(struct json_stream *stream, char bracket);
/* Whether the array has another element. If not, leaves it. */
bool json_stream_element(struct json_stream *stream);
/* The key of the object's next member, as a string that the caller owns. NULL leaves the object. */
json_t *json_stream_key(struct json_stream *stream);
/* The next value. The caller owns it. NULL on failure. */
json_t *json_stream_value(struct json_stream *stream);
/* The next value as the file spells it, unchecked, for scalars by the million. Never NULL. */
const char *json_stream_text(struct json_stream *stream);
/* Fails if more than white space remains. */
bool json_stream_end(struct json_stream *stream);

#endif
