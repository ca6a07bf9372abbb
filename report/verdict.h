/* Whether a run passed. */
#ifndef MESHBW_VERDICT_H
#define MESHBW_VERDICT_H

#include "report/run.h"

enum verdict_result { VERDICT_PASS, VERDICT_FAIL, VERDICT_INCOMPLETE };

enum verdict_result verdict_result(const struct run *run);
/* The result and its grounds, in a sentence or two. The caller frees it. */
char *verdict_summary(const struct run *run);
/* The verdict object of run.json. The caller owns it. */
json_t *verdict_json(const struct run *run);

#endif
