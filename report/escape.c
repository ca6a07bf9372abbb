#include "report/escape.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "report/alloc.h"

/* The length of the UTF-8 character at `text`, or 0 if it is not a valid one. */
static size_t decode(const unsigned char *text, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    *code = text[0];
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xc0 || text[0] >= 0xf8)
        return 0;
    size_t length = 2 + (text[0] >= 0xe0) + (text[0] >= 0xf0);
    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (text[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

static bool is_kept(uint32_t code, enum escape_keep keep)
{
    if (keep == KEEP_UTF8 || (code >= ' ' && code <= '~'))
        return true;
    bool rearranges = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    /* XML has no U+FFFE or U+FFFF. */
    return keep == KEEP_PRINTABLE && code >= 0xa0 && !rearranges && (code | 1) != 0xffff;
}

char *escape_text(const char *text, enum escape_keep keep)
{
    enum { ESCAPE_BYTES = 4 };
    if (!text)
        return copy_text("");
    char *escaped = allocate(strlen(text) + 1, ESCAPE_BYTES);
    char *end = escaped;
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        uint32_t code = 0;
        size_t length = decode(next, &code);
        if (length && is_kept(code, keep)) {
            end = mempcpy(end, next, length);
            next += length;
        } else {
            end += snprintf(end, ESCAPE_BYTES + 1, "\\x%02x", *next++);
        }
    }
    return escaped;
}
