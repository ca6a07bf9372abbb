#include "report/figure.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With a point before the last `decimals` digits. */
static inline char *put_digits(char *at, uint64_t number, int decimals)
{
    int count = 1;
    for (uint64_t rest = number / 10; rest || count <= decimals; rest /= 10)
        count++;
    char *end = at + count + (decimals > 0), *next = end;
    for (int i = 0; i < count; i++, number /= 10) {
        if (i && i == decimals)
            *--next = '.';
        *--next = (char)('0' + number % 10);
    }
    return end;
}

char *figure_put_whole(char *at, uint64_t number)
{
    return put_digits(at, number, 0);
}

char *figure_put(char *at, float figure)
{
    if (!(figure >= 1e-4 && figure < 1e5))
        return at + snprintf(at, FIGURE_MOST_BYTES, "%.6g", figure);
    /* A float times a power of ten up to 10^12 is exact in a double, so this rounds only once. */
    double scaled = figure;
    int decimals = 0;
    for (; scaled < 1e5; decimals++)
        scaled *= 10;
    uint64_t digits = (uint64_t)llrint(scaled);
    for (; decimals && digits % 10 == 0; decimals--)
        digits /= 10;
    return put_digits(at, digits, decimals);
}

/* For a few bytes, fwrite() costs more. */
static void write_short(FILE *out, const char *text, const char *end)
{
    for (; text < end; text++)
        putc_unlocked(*text, out);
}

void figure_write_whole(FILE *out, uint64_t number)
{
    char text[FIGURE_MOST_BYTES];
    write_short(out, text, figure_put_whole(text, number));
}

void figure_write(FILE *out, float figure)
{
    char text[FIGURE_MOST_BYTES];
    write_short(out, text, figure_put(text, figure));
}

/* What figure_write() gives, faster than strtod(), and as exact: one division rounds. */
static bool read_plain(const char *text, double *out)
{
    enum { MOST_EXACT_DIGITS = 15 };
    uint64_t digits = 0, scale = 0;
    int count = 0;
    for (; *text; text++)
        if (*text == '.' && !scale) {
            scale = 1;
        } else if (*text >= '0' && *text <= '9' && count++ < MOST_EXACT_DIGITS) {
            digits = 10 * digits + (uint64_t)(*text - '0');
            scale *= 10;
        } else {
            return false;
        }
    *out = (double)digits / (double)(scale ? scale : 1);
    return count > 0;
}

static bool read_decimal(const char *text, double most, double *out)
{
    if (read_plain(text, out))
        return *out <= most;
    char *end = nullptr;
    *out = strtod(text, &end);
    return end != text && !*end && *out >= 0 && *out <= most && !strpbrk(text, "xX");
}

bool figure_read(const char *text, float *out)
{
    double number = 0;
    if (!read_decimal(text, FLT_MAX, &number))
        return false;
    *out = (float)fabs(number);
    return true;
}

bool figure_read_whole(const char *text, uint64_t most, uint64_t *out)
{
    enum { MOST_SAFE_DIGITS = 19 };
    uint64_t whole = 0;
    size_t count = 0;
    for (; count < MOST_SAFE_DIGITS && text[count] >= '0' && text[count] <= '9'; count++)
        whole = 10 * whole + (uint64_t)(text[count] - '0');
    if (!count || text[count]) {
        double number = 0;
        if (!read_decimal(text, 0x1p53, &number) || number != floor(number))
            return false;
        whole = (uint64_t)number;
    }
    if (whole <= most)
        *out = whole;
    return whole <= most;
}
