#include "report/text_line.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/escape.h"

void text_print_line(FILE *out, const char *format, ...)
{
    enum { INDENT = 6 };
    va_list arguments;
    va_start(arguments, format);
    char *raw = format_text_list(format, arguments);
    va_end(arguments);
    char *safe = escape_text(raw, KEEP_ASCII);
    const char *rest = safe;
    for (size_t room = TEXT_COLUMNS; strlen(rest) > room; room = TEXT_COLUMNS - INDENT) {
        const char *space = memrchr(rest + room / 2, ' ', room - room / 2 + 1);
        int length = (int)(space ? (size_t)(space - rest) : room);
        fprintf(out, "%.*s\n%*s", length, rest, INDENT, "");
        rest += length;
        rest += strspn(rest, " ");
    }
    fprintf(out, "%s\n", rest);
    free(safe);
    free(raw);
}
