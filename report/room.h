/* Arrays that grow as a file is read. */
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

#endif
