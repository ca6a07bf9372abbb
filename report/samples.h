/* Even samples of many figures, and their quantiles. */
#ifndef MESHBW_SAMPLES_H
#define MESHBW_SAMPLES_H

#include <stdint.h>
#include <stdlib.h>

/* The same every time, so that a run is always judged alike. */
static inline uint32_t scramble(uint64_t number)
{
    uint64_t mixed = (number + 1) * 0x9e3779b97f4a7c15;
    return (uint32_t)((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 32);
}

/* Where the next item goes in an even sample that has `room`. It is left out if that is beyond. */
static inline size_t reservoir_place(size_t seen, size_t room)
{
    return seen < room ? seen : (size_t)((uint64_t)scramble(seen) * (seen + 1) >> 32);
}

static inline int compare_figures(const void *left, const void *right)
{
    float a = *(const float *)left, b = *(const float *)right;
    return (a > b) - (a < b);
}

/* Sorts them. Between two it takes the higher; of none it is 0. */
static inline double quantile_of(float *figures, size_t count, double share)
{
    qsort(figures, count, sizeof *figures, compare_figures);
    return count ? figures[(size_t)(share * (double)count)] : 0;
}

#endif
