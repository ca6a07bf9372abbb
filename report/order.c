#include "report/order.h"

#include <stdint.h>

/* Floats that are not negative are in the order of their bits. */
union figure_bits {
    float figure;
    uint32_t bits;
};

/* Each pass settles one more byte of the answer, from the top. */
float figure_in_order(const float *figures, size_t count, size_t place)
{
    uint32_t answer = 0, settled = 0;
    for (int shift = 24; shift >= 0; shift -= 8) {
        size_t counts[UINT8_MAX + 1] = {0};
        for (size_t i = 0; i < count; i++) {
            uint32_t bits = (union figure_bits){.figure = figures[i]}.bits;
            if ((bits & settled) == answer)
                counts[bits >> shift & UINT8_MAX]++;
        }
        uint32_t byte = 0;
        for (; byte < UINT8_MAX && place >= counts[byte]; byte++)
            place -= counts[byte];
        answer |= byte << shift;
        settled |= (uint32_t)UINT8_MAX << shift;
    }
    return (union figure_bits){.bits = answer}.figure;
}
