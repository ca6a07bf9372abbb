/* Finding a median among millions of figures, with no sort. */
#ifndef MESHBW_ORDER_H
#define MESHBW_ORDER_H

#include <stddef.h>

/* What sorting would put at index `place`, which is below `count`. No figure is negative. */
float figure_in_order(const float *figures, size_t count, size_t place);

#endif
