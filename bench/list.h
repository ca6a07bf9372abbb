/* `meshbw list`: the tests, and what this machine can use. */
#ifndef MESHBW_LIST_H
#define MESHBW_LIST_H

#include <stdio.h>

void list_print(FILE *out);

#endif
