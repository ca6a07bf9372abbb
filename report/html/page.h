/* The HTML report: one file that needs no network. A failed write is left in ferror(out). */
#ifndef MESHBW_HTML_PAGE_H
#define MESHBW_HTML_PAGE_H

#include <stdio.h>

#include "report/compare/comparison.h"

/* The run has been judged. */
void html_write_run(FILE *out, const struct run *run);
void html_write_comparisons(FILE *out, struct comparison *const *comparisons, size_t count);
/* Takes the object that `compare --layouts --format json` prints. */
void html_write_layouts(FILE *out, const json_t *layouts);

#endif
