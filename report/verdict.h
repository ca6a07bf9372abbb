/* Whether a run passed, and what to replace if it did not. */
#ifndef MESHBW_VERDICT_H
#define MESHBW_VERDICT_H

#include "report/run.h"

enum verdict_result { VERDICT_PASS, VERDICT_FAIL, VERDICT_INCOMPLETE };

/* Sets run->verdict, the object that docs/verdict.md describes, from the run and its criteria. */
enum verdict_result verdict_judge(struct run *run);

#endif
