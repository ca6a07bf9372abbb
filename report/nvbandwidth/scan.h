/* Reading a line from left to right. Each skips blanks first, and moves `*at` only on a match. */
#ifndef MESHBW_NVBANDWIDTH_SCAN_H
#define MESHBW_NVBANDWIDTH_SCAN_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

static inline bool scan_text(const char **at, const char *text)
{
    const char *start = skip_blanks(*at);
    if (strncmp(start, text, strlen(text)) != 0)
        return false;
    *at = start + strlen(text);
    return true;
}

static inline bool scan_whole(const char **at, uint32_t *out)
{
    const char *start = skip_blanks(*at);
    size_t digits = strspn(start, "0123456789");
    if (!digits || digits > 9)
        return false;
    *out = (uint32_t)strtoul(start, nullptr, 10);
    *at = start + digits;
    return true;
}

/* Copies what comes before `end`, cut to fit, and passes both. */
static inline bool scan_until(const char **at, const char *end, char *out, size_t size)
{
    const char *start = skip_blanks(*at), *stop = strstr(start, end);
    if (!stop)
        return false;
    snprintf(out, size, "%.*s", (int)(stop - start), start);
    *at = stop + strlen(end);
    return true;
}

/* Copies what comes before the next blank, cut to fit. */
static inline bool scan_word(const char **at, char *out, size_t size)
{
    const char *start = skip_blanks(*at);
    size_t length = strcspn(start, " \t");
    snprintf(out, size, "%.*s", (int)length, start);
    *at = start + length;
    return length;
}

#endif
