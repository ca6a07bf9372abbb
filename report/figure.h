/* The numbers in a run's files. A large run has hundreds of millions. */
#ifndef MESHBW_FIGURE_H
#define MESHBW_FIGURE_H

#include <stdint.h>
#include <stdio.h>

/* Exactly what "%.6g" and "%llu" print, several times sooner. */
void figure_write(FILE *out, float figure);
void figure_write_whole(FILE *out, uint64_t number);
/* The same into FIGURE_MOST_BYTES of room, with no terminator. They return the end. */
enum { FIGURE_MOST_BYTES = 20 };
char *figure_put(char *at, float figure);
char *figure_put_whole(char *at, uint64_t number);
/* False unless all of the text is a decimal number that is finite and not negative. */
bool figure_read(const char *text, float *out);
/* Also takes 3.0 and 1e3, as other tools rewrite whole numbers. */
bool figure_read_whole(const char *text, uint64_t most, uint64_t *out);

#endif
