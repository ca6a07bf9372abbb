#include "bench/processors/fewest.h"

#include <math.h>

#include "bench/triage.h"

static const double NEAR_PEAK = 0.95;

struct sweep {
    struct runner runner;
    struct pair pair;
    json_t *curve;
    double peak; /* GB/s */
    bool failed, going;
};

static bool is_near_peak(struct sweep *sweep, unsigned processors)
{
    struct attempt tries[2] = {0}; /* one for each way */
    sweep->runner.processors = processors;
    sweep->going = triage_round(&sweep->runner, &sweep->pair, 1, KEEP_FAILURES, tries);
    sweep->failed = !sweep->going || tries[0].cell.status != CELL_OK;
    if (sweep->failed)
        return false;
    double rate = tries[0].cell.value;
    json_array_append_new(sweep->curve, json_pack("[if]", processors, rate));
    sweep->peak = fmax(sweep->peak, rate);
    return rate >= NEAR_PEAK * sweep->peak;
}

/* From above, so that no try is much slower than the peak, by which deadlines were set. */
static unsigned bisect(struct sweep *sweep, unsigned all)
{
    unsigned too_few = 0, enough = all;
    is_near_peak(sweep, all);
    while (!sweep->failed && enough - too_few > 1) {
        unsigned between = (too_few + enough) / 2;
        *(is_near_peak(sweep, between) ? &enough : &too_few) = between;
    }
    return enough;
}

static bool find_fastest(const struct runner *runner, int class, struct pair *out)
{
    const struct run *run = runner->session->run;
    float fastest = 0;
    for (size_t i = 0; i < run_cell_count(run, runner->results); i++) {
        const struct cell *cell = &runner->results->cells[i];
        if (runner->map->class_of[i] == class && cell->status == CELL_OK && cell->value > fastest) {
            fastest = cell->value;
            *out = run_cell_pair(run, runner->results, i);
        }
    }
    return fastest > 0;
}

static bool sweep_class(const struct runner *runner, int class)
{
    struct session *session = runner->session;
    struct sweep sweep = {.runner = *runner};
    if (!find_fastest(runner, class, &sweep.pair))
        return true;
    sweep.runner.stage = "finding the fewest SMs";
    sweep.curve = json_array();
    uint32_t driver =
        runner->test->kind->quantity == QUANTITY_READ ? sweep.pair.dst : sweep.pair.src;
    unsigned all = session->fleet.placement.endpoints[driver].device.processors;
    unsigned fewest = bisect(&sweep, all);
    if (!sweep.failed) {
        json_t *entry = session_class_json(session, class);
        json_object_update_new(entry, json_pack("{si si si si sf sO}", "src", sweep.pair.src, "dst",
                                                sweep.pair.dst, "fewest", fewest, "of", all, "peak",
                                                sweep.peak, "curve", sweep.curve));
        json_array_append_new(runner_list(runner, "sms"), entry);
        run_note(session->run, "%s: %u of %u SMs reach %g%% of the peak, %.4g GB/s, on the %s path",
                 runner->results->name, fewest, all, 100 * NEAR_PEAK, sweep.peak,
                 session->plan.paths.classes[class].name);
    }
    json_decref(sweep.curve);
    return sweep.going;
}

bool fewest_processors_find(const struct runner *runner)
{
    const struct session *session = runner->session;
    json_object_del(runner->results->parameters, "sms");
    for (int class = 0; !runner_is_latency(runner) && class < session->plan.paths.class_count;
         ++class) {
        if (!runner_measures(runner, class))
            continue;
        int transport = session->plan.paths.classes[class].transport;
        const struct transport_ops *ops = session->fleet.transports[transport].plugin->transport;
        int engine = plan_engine(ops, runner->test->engine);
        if (engine >= 0 && ops->processor_engines >> engine & 1 && !sweep_class(runner, class))
            return false;
    }
    return true;
}
