/* Arrays that grow. */
#ifndef MESHBW_ROOM_H
#define MESHBW_ROOM_H

#include "report/alloc.h"

/* The array, moved if it had no room for the element at `index`. What is added is not zeroed. */
static inline void *with_room(void *array, size_t *capacity, size_t index, size_t size)
{
    if (index < *capacity)
        return array;
    *capacity = 2 * index + 1;
    return reallocate(array, *capacity, size);
}

/* Makes room for one more item in an array that only this function has sized. */
static inline void *grow_by_one(void *items, size_t count, size_t size)
{
    return count & (count - 1) ? items : reallocate(items, count ? 2 * count : 1, size);
}

#endif
