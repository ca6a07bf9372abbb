/* A cell's hop count, in its detail. Stored runs hold these words, so they never change. */
#ifndef MESHBW_HOP_WORDS_H
#define MESHBW_HOP_WORDS_H

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "report/cause_words.h"

struct hop_words {
    char text[24];
};

static inline struct hop_words hops_in_words(unsigned hops)
{
    struct hop_words words;
    snprintf(words.text, sizeof words.text, "%u hop%s", hops, hops == 1 ? "" : "s");
    return words;
}

/* 0 if it gives none. A cell that was not tried may quote another's. */
static inline unsigned hops_in_detail(const char *detail)
{
    const char *at = strstr(detail, " hop");
    if (!at || !strncmp(detail, WORDS_NOT_TRIED, strlen(WORDS_NOT_TRIED)))
        return 0;
    while (at > detail && isdigit((unsigned char)at[-1]))
        at--;
    return (unsigned)strtoul(at, nullptr, 10);
}

#endif
