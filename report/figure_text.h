/* Figures as a person reads them. */
#ifndef MESHBW_FIGURE_TEXT_H
#define MESHBW_FIGURE_TEXT_H

#include <stdint.h>

struct figure {
    char text[48];
};

/* Four significant digits, with no exponent. */
struct figure text_figure(double value);
/* As in "1.5 MiB". */
struct figure text_size(uint64_t bytes);

#endif
