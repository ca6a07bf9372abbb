/* One line of the terminal result. */
#ifndef MESHBW_TEXT_LINE_H
#define MESHBW_TEXT_LINE_H

#include <stdio.h>

enum { TEXT_COLUMNS = 100 };

/*
 * Escapes and wraps it. Continuations are indented, so outside text never starts a line, where a
 * script could take it for a result.
 */
__attribute__((format(printf, 2, 3))) void text_print_line(FILE *out, const char *format, ...);

#endif
