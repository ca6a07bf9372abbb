#include "bench/check.h"

#include "bench/answer.h"
#include "report/load.h"
#include "report/text.h"
#include "report/verdict.h"

struct run *check_load(const struct options *options, char why[WHY_BYTES])
{
    /* A mistake in these is found before a large run is read. */
    struct criteria *criteria = criteria_read(&options->criteria, why);
    if (!criteria)
        return nullptr;
    struct run *run = run_load(options->runs.paths[0], why);
    if (run && !(criteria_apply_to_endpoints(criteria, run, why) &&
                 criteria_apply_to_tests(criteria, run, why))) {
        run_free(run);
        run = nullptr;
    }
    criteria_free(criteria);
    return run;
}

enum exit_status check_command(const struct options *options)
{
    char why[WHY_BYTES];
    bool as_json;
    if (!options_want_json(options, &as_json, why))
        return console_refuse(why);
    struct run *run = check_load(options, why);
    if (!run)
        return console_refuse(why);
    enum verdict_result result = verdict_judge(run);
    if (as_json)
        answer_in_json(run->verdict);
    else
        text_print_verdict(stdout, run);
    run_free(run);
    return answer_status("verdict", result);
}
