/* Building messages from pieces. */
#ifndef MESHBW_PHRASES_H
#define MESHBW_PHRASES_H

#include <stdarg.h>
#include <stdlib.h>

#include "report/alloc.h"

/* Adds to a text that is NULL or allocated, with `separator` first unless it was NULL. */
__attribute__((format(printf, 3, 4))) static inline void
append_text(char **text, const char *separator, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *more = format_text_list(format, arguments);
    va_end(arguments);
    char *whole = format_text("%s%s%s", *text ? *text : "", *text ? separator : "", more);
    free(more);
    free(*text);
    *text = whole;
}

static inline const char *plural_of(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
