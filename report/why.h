/* How reading and writing files says what went wrong. */
#ifndef MESHBW_WHY_H
#define MESHBW_WHY_H

#include <stdarg.h>
#include <stdio.h>

enum { WHY_BYTES = 1024 };

/* One message, with the cause and the fix. Always returns false, for `return explain(...)`. */
__attribute__((format(printf, 2, 3))) static inline bool explain(char why[WHY_BYTES],
                                                                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(why, WHY_BYTES, format, arguments);
    va_end(arguments);
    return false;
}

#endif
