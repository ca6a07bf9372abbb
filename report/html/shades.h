/* How a cell looks, as one letter, so that a million cells take a megabyte. */
#ifndef MESHBW_HTML_SHADES_H
#define MESHBW_HTML_SHADES_H

#include <jansson.h>
#include <stdint.h>

/* Where cells share a spot, the last of these is shown. */
enum look {
    LOOK_ABSENT,
    LOOK_UNJOINED, /* unreachable, on a class of path that need not join anyone */
    LOOK_USUAL,
    LOOK_BETTER,
    LOOK_MENDED,
    LOOK_UNSUPPORTED,
    LOOK_NOT_RUN,
    LOOK_STILL_FAILS,
    LOOK_WORSE,
    LOOK_TIMEOUT,
    LOOK_UNREACHABLE,
    LOOK_FAILED,
    LOOK_CORRUPT,
    LOOK_COUNT,
};

enum { SHADE_COUNT = 90 };

/* Shades rise as looks do. `loss` is a logarithm of a ratio, and positive when worse. */
uint8_t shade_of(enum look look, float loss);
const char *look_name(enum look look);
/* For a number below SHADE_COUNT. It needs no escape in JSON or HTML, and is never '!'. */
char shade_letter(uint8_t number);
/* An array, by shade, of {"letter", "look", "loss", "saturated"}. */
json_t *shades_json(void);

#endif
