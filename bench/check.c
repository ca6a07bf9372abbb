#include "bench/check.h"

#include <errno.h>
#include <string.h>

#include "bench/console.h"
#include "report/load.h"
#include "report/text.h"
#include "report/verdict.h"

struct run *check_load(const struct options *options, char why[WHY_BYTES])
{
    /* A mistake in these is found before a large run is read. */
    struct criteria *criteria = criteria_read(&options->criteria, why);
    if (!criteria)
        return NULL;
    struct run *run = run_load(options->runs.paths[0], why);
    if (run && !(criteria_apply_to_endpoints(criteria, run, why) &&
                 criteria_apply_to_tests(criteria, run, why))) {
        run_free(run);
        run = NULL;
    }
    criteria_free(criteria);
    return run;
}

static enum exit_status refuse(const char *why)
{
    console_error(why);
    return EXIT_CANNOT_START;
}

enum exit_status check_command(const struct options *options)
{
    static const enum exit_status statuses[] = {[VERDICT_PASS] = EXIT_PASS,
                                                [VERDICT_FAIL] = EXIT_FAULT,
                                                [VERDICT_INCOMPLETE] = EXIT_INCOMPLETE};
    char why[WHY_BYTES];
    bool as_json;
    if (!options_want_json(options, &as_json, why))
        return refuse(why);
    struct run *run = check_load(options, why);
    if (!run)
        return refuse(why);
    enum verdict_result result = verdict_judge(run);
    if (as_json) {
        json_dumpf(run->verdict, stdout, JSON_INDENT(1) | JSON_REAL_PRECISION(15));
        putchar('\n');
    } else {
        text_print_verdict(stdout, run);
    }
    run_free(run);
    if (fflush(stdout) || ferror(stdout)) {
        explain(why, "cannot write the verdict: %s", strerror(errno));
        return refuse(why);
    }
    return statuses[result];
}
