/* How a command on stored runs answers: on standard output, and by its exit status. */
#ifndef MESHBW_ANSWER_H
#define MESHBW_ANSWER_H

#include <errno.h>
#include <jansson.h>
#include <string.h>

#include "bench/console.h"
#include "report/verdict.h"
#include "report/why.h"

static inline void answer_in_json(const json_t *json)
{
    json_dumpf(json, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
    putchar('\n');
}

/* The exit status, once `what` has been printed. An answer that did not arrive is no result. */
static inline enum exit_status answer_status(const char *what, enum verdict_result result)
{
    static const enum exit_status statuses[] = {[VERDICT_PASS] = EXIT_PASS,
                                                [VERDICT_FAIL] = EXIT_FAULT,
                                                [VERDICT_INCOMPLETE] = EXIT_INCOMPLETE};
    if (!fflush(stdout) && !ferror(stdout))
        return statuses[result];
    char why[WHY_BYTES];
    explain(why, "cannot write the %s: %s", what, strerror(errno));
    return console_refuse(why);
}

#endif
