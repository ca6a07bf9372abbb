#include "report/figure_text.h"

#include <math.h>
#include <stdio.h>

struct figure text_figure(double value)
{
    struct figure figure;
    int decimals = value > 0 && isfinite(value) ? 3 - (int)floor(log10(value * 1.00005)) : 0;
    snprintf(figure.text, sizeof figure.text, "%.*f", (int)fmin(fmax(decimals, 0), 6), value);
    return figure;
}

struct figure text_size(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1024; unit++)
        size /= 1024;
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.4g %s", size, units[unit]);
    return figure;
}
