/* A text file, a line at a time, in bounded memory. Pipes work too. */
#ifndef MESHBW_LINES_H
#define MESHBW_LINES_H

#include <stddef.h>

#include "report/why.h"

enum { MAX_LINE_BYTES = 1 << 20 };

enum read_step { READ_ERROR, READ_END, READ_MORE };

struct line {
    char *text; /* with a NUL in place of its LF, CRLF or CR; valid until the next line is read */
    size_t length;
    size_t number; /* from 1 */
    bool torn;     /* the file ended before its newline */
};

struct lines;

/* NULL if the file cannot be read, or is UTF-16. A UTF-8 byte-order mark is skipped. */
struct lines *lines_open(const char *path, char why[WHY_BYTES]);
void lines_close(struct lines *lines);
const char *lines_path(const struct lines *lines);
/* Before the first line is read: the file's first MAX_LINE_BYTES or more, to tell its kind. */
const char *lines_start(const struct lines *lines);
/* With `drop_torn`, a torn line comes back empty, whatever it held. */
enum read_step lines_next(struct lines *lines, bool drop_torn, struct line *line,
                          char why[WHY_BYTES]);

/* "PATH, line N: ...". Always returns false. */
__attribute__((format(printf, 4, 5))) bool explain_line(char why[WHY_BYTES], const char *path,
                                                        size_t line, const char *format, ...);

#endif
