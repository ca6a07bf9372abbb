/* Judges the flows of loaded tests against their fair share of what the same pairs get alone. */
#include <string.h>

#include "report/criteria.h"
#include "report/run_totals.h"
#include "report/verdict/shares.h"
#include "report/verdict/wording.h"

/* Shares of the fair figure. Software, as TCP is, loses more to contention than hardware does. */
static const double COLLAPSED = 0.5, COLLAPSED_SOFTWARE = 0.25;
static const double SLOWED = 0.8, SLOWED_SOFTWARE = 0.6, STARVED = 0.6;
/* The mesh loads every link one way. Both ways at once could halve that, and no more. */
static const double BEYOND_OVERSUBSCRIPTION = 1 / 3.0;
/* Of what nine in ten of the other flows get. */
static const double ALONE_IN_LOSS = 0.7;
/* Endpoints, of the whole run, that unlucky routes may be expected to slow as much. */
static const double BY_CHANCE = 0.01;
enum { LEAST_FLOWS = 3 }; /* that must agree about an endpoint */

struct pass {
    struct judge *judge;
    const struct run_test *test, *alone;
    struct shares shares;
};

/* GB/s of some flows. */
struct sum {
    double got, doubt, fair, best;
    uint32_t flows;
    bool by_software;
};

static void add_flow(struct sum *sum, const struct flow_share *flow)
{
    sum->got += flow->got;
    sum->doubt = hypot(sum->doubt, flow->doubt);
    sum->fair += flow->fair;
    sum->best = fmax(sum->best, (flow->got + flow->doubt) / flow->fair);
    sum->flows++;
    sum->by_software |= flow->by_software;
}

static bool is_below(const struct sum *sum, double share, double share_in_software)
{
    return sum->got + sum->doubt < sum->fair * (sum->by_software ? share_in_software : share);
}

/* With no member it is about the fabric. */
static struct finding finding_of(const struct pass *pass, const uint32_t *member, int side,
                                 const struct sum *sum)
{
    struct finding finding = {
        .kind = KIND_CONGESTION,
        .cause = finding_cause(member ? SCOPE_ENDPOINT : SCOPE_FABRIC, member, member != nullptr),
        .indirect = true,
        .readings = json_pack("[o]", judge_reading(pass->test, sum->got, sum->fair,
                                                   "the fair share of what its pairs get alone")),
    };
    if (member)
        finding.cause.sides = side == END_SRC ? SIDE_OUT : SIDE_IN;
    return finding;
}

/* By endpoint: the flows at one of its ends that meet there, or those that meet nowhere. */
static struct sum *sums_by_endpoint(const struct pass *pass, int side, bool meeting)
{
    struct sum *sums = allocate(pass->judge->run->endpoint_count, sizeof *sums);
    for (const struct flow_share *flow = pass->shares.flows;
         flow < pass->shares.flows + pass->shares.count; flow++)
        if (flow->hub == (meeting ? side : END_NONE))
            add_flow(&sums[side == END_SRC ? flow->pair.src : flow->pair.dst], flow);
    return sums;
}

/* ---- Many flows at one port ---- */

/* Takes `who`. */
static void add_collapse(const struct pass *pass, const uint32_t *endpoint, int side,
                         const struct sum *sum, char *who)
{
    struct finding finding = finding_of(pass, endpoint, side, sum);
    finding.fault = true;
    finding.message = format_text(
        "When many flows %s %s at once, in %s, they get only %.3g%% of what one gets alone.",
        side == END_SRC ? "leave" : "reach", who, pass->test->name, 100 * sum->got / sum->fair);
    finding.next = "Check flow control (PFC, ECN) on the ports and their switches, and the "
                   "counters of drops and pauses.";
    findings_add(&pass->judge->findings, finding);
    free(who);
}

static void judge_hubs(const struct pass *pass, int side)
{
    const struct run *run = pass->judge->run;
    struct sum *sums = sums_by_endpoint(pass, side, true), all = {0};
    uint32_t hubs = 0, collapsed = 0;
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        hubs += sums[i].flows > 0;
        if (!is_below(&sums[i], COLLAPSED, COLLAPSED_SOFTWARE))
            continue;
        collapsed++;
        all.got += sums[i].got;
        all.fair += sums[i].fair;
    }
    bool is_general = collapsed > 1 && 2 * collapsed > hubs;
    if (is_general)
        add_collapse(pass, nullptr, side, &all,
                     format_text("any of %u of the %u endpoints", collapsed, hubs));
    for (uint32_t i = 0; !is_general && i < run->endpoint_count; i++)
        if (is_below(&sums[i], COLLAPSED, COLLAPSED_SOFTWARE))
            add_collapse(pass, &i, side, &sums[i], run_endpoint_name(run, i));
    free(sums);
}

/* ---- Flows across the fabric ---- */

/* Whether pairs slowed each other, which has its own finding. Only the first test to see it says.
 */
static bool shares_links(const struct pass *pass)
{
    const struct run *run = pass->judge->run;
    for (uint32_t t = 0; t < run->test_count; t++)
        if (run->tests[t]->unit == UNIT_GBPS &&
            json_array_size(json_object_get(run->tests[t]->parameters, "contention")))
            return true;
    return false;
}

/* A cells.csv alone does not record that, and pairs that ran one at a time could not show it. */
static bool rules_out_shared_links(const struct pass *pass)
{
    const json_t *options = json_object_get(pass->judge->run->about, "options");
    return json_object_get(pass->alone->parameters, "contention") && !shares_links(pass) &&
           !json_is_true(json_object_get(options, "serial"));
}

static void judge_total(const struct pass *pass, const struct sum *sum)
{
    const struct run *run = pass->judge->run;
    double allowed = json_number_value(criteria_get(run, "oversubscription"));
    bool breaks_ratio = allowed > 0 && is_below(sum, SLOWED / allowed, SLOWED_SOFTWARE / allowed);
    bool collapses =
        allowed <= 0 && rules_out_shared_links(pass) && is_below(sum, BEYOND_OVERSUBSCRIPTION, 0);
    if (!breaks_ratio && (shares_links(pass) || !is_below(sum, SLOWED, SLOWED_SOFTWARE)))
        return;
    struct finding finding = finding_of(pass, nullptr, END_NONE, sum);
    finding.fault = breaks_ratio || collapses;
    finding.fields = json_pack("{so}", "oversubscription", figure_json(sum->fair / sum->got));
    finding.message =
        format_text("Run together in %s, the flows get %.3g%% of what they get "
                    "alone, as if oversubscribed %.3g to 1",
                    pass->test->name, 100 * sum->got / sum->fair, sum->fair / sum->got);
    if (breaks_ratio)
        append_text(&finding.message, ", ", "where --oversubscription allows %g", allowed);
    append_text(&finding.message, "", collapses ? ", which the mesh did not show." : ".");
    finding.next = "Check the uplinks, the spread of routes over them (ECMP), and flow control.";
    findings_add(&pass->judge->findings, finding);
}

/* The share of its fair figure that this share of the flows miss, leaving out an endpoint's. */
static double quantile_without(const struct pass *pass, uint32_t endpoint, double share)
{
    float *figures = allocate(pass->shares.count, sizeof *figures);
    size_t count = 0;
    for (const struct flow_share *flow = pass->shares.flows;
         flow < pass->shares.flows + pass->shares.count; flow++)
        if (flow->hub == END_NONE && flow->pair.src != endpoint && flow->pair.dst != endpoint)
            figures[count++] = (float)fmin(flow->got / flow->fair, 1);
    double quantile = quantile_of(figures, count, share);
    free(figures);
    return quantile;
}

static bool is_suspect(const struct sum *sum, double median)
{
    return sum->flows >= LEAST_FLOWS && !sum->by_software && sum->best < ALONE_IN_LOSS * median;
}

/* Where a few flows in a hundred collide, one of a thousand endpoints has nothing but those. */
static bool may_be_unlucky(const struct pass *pass, struct sum *const sums[END_NONE],
                           const struct sum *suspect, double median)
{
    double others = 0, as_slow = 0;
    for (const struct flow_share *flow = pass->shares.flows;
         flow < pass->shares.flows + pass->shares.count; flow++) {
        if (flow->hub != END_NONE || is_suspect(&sums[END_SRC][flow->pair.src], median) ||
            is_suspect(&sums[END_DST][flow->pair.dst], median))
            continue;
        others++;
        as_slow += flow->got <= suspect->best * flow->fair;
    }
    double ends = 2.0 * pass->judge->run->endpoint_count;
    return ends * pow(as_slow / fmax(others, 1), suspect->flows) > BY_CHANCE;
}

/* Unlucky routes slow a flow, but seldom all of an endpoint's. */
static bool judge_endpoints(const struct pass *pass, struct sum *const sums[END_NONE], int side,
                            double median)
{
    const struct run *run = pass->judge->run;
    bool any = false;
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        const struct sum *sum = &sums[side][i];
        if (!is_suspect(sum, median) ||
            sum->best >= ALONE_IN_LOSS * quantile_without(pass, i, 0.1) ||
            may_be_unlucky(pass, sums, sum, median))
            continue;
        struct finding finding = finding_of(pass, &i, side, sum);
        char *name = run_endpoint_name(run, i);
        finding.fault = any = true;
        finding.message = format_text(
            "Under load, in %s, %s %s at %.3g%% of what it does alone, with each of %u peers.",
            pass->test->name, name, side == END_SRC ? "sends" : "receives",
            100 * sum->got / sum->fair, sum->flows);
        finding.next = "Check its port's flow control and pause counters, and its PCIe link, "
                       "which carries both ways at once.";
        findings_add(&pass->judge->findings, finding);
        free(name);
    }
    return any;
}

static void note_starved(const struct pass *pass, const struct sum *all, double median)
{
    struct sum starved = {0};
    for (const struct flow_share *flow = pass->shares.flows;
         flow < pass->shares.flows + pass->shares.count; flow++)
        if (flow->hub == END_NONE && !flow->by_software &&
            flow->got + flow->doubt < STARVED * median * flow->fair)
            add_flow(&starved, flow);
    if (!starved.flows)
        return;
    struct finding finding = finding_of(pass, nullptr, END_NONE, &starved);
    finding.message = format_text("In %s, %u of %u flows get only %.3g%% of what they get alone, "
                                  "and the median flow %.3g%%.",
                                  pass->test->name, starved.flows, all->flows,
                                  100 * starved.got / starved.fair, 100 * median);
    finding.next = "Flows that are hashed onto one link do this: check ECMP or adaptive routing, "
                   "or give more --queue-pairs.";
    findings_add(&pass->judge->findings, finding);
}

static void judge_spread(const struct pass *pass)
{
    struct sum all = {0};
    for (size_t i = 0; i < pass->shares.count; i++)
        if (pass->shares.flows[i].hub == END_NONE)
            add_flow(&all, &pass->shares.flows[i]);
    if (!all.flows)
        return;
    double median = quantile_without(pass, NO_ENDPOINT, 0.5);
    bool blamed = false;
    struct sum *sums[END_NONE] = {[END_SRC] = sums_by_endpoint(pass, END_SRC, false),
                                  [END_DST] = sums_by_endpoint(pass, END_DST, false)};
    for (int side = END_SRC; side <= END_DST && !shares_links(pass); side++)
        blamed |= judge_endpoints(pass, sums, side, median);
    free(sums[END_SRC]);
    free(sums[END_DST]);
    if (blamed)
        return;
    judge_total(pass, &all);
    if (!shares_links(pass))
        note_starved(pass, &all, median);
}

/* The mesh test of the same operation and engine, or NULL. */
static const struct run_test *mesh_of(const struct run *run, const struct run_test *test)
{
    const char *rest = strstr(test->name, "_write");
    rest = rest ? rest : strstr(test->name, "_read");
    char *name = format_text("mesh%s", rest ? rest : "");
    const struct run_test *mesh = run_find_test(run, name);
    free(name);
    return mesh && !mesh->within_endpoint && !test_is_loaded(mesh) ? mesh : nullptr;
}

static void judge_test(struct judge *judge, const struct run_test *test)
{
    struct pass pass = {.judge = judge, .test = test, .alone = mesh_of(judge->run, test)};
    if (test->unit != UNIT_GBPS || test->within_endpoint) {
        judge_skip(judge,
                   format_text("%s under load", test->unit == UNIT_GBPS
                                                    ? "bandwidths within endpoints"
                                                    : "latencies"),
                   "healthy machines differ in them; --limits can bound them");
        return;
    }
    if (judge->pod) {
        judge_skip(judge, copy_text("bandwidths under load"),
                   "routes on a ladder share links by design; --limits can bound them");
        return;
    }
    if (!pass.alone) {
        judge_skip(judge, copy_text("bandwidths under load"),
                   "the run has no mesh test of the same operation to set them against");
        return;
    }
    pass.shares = shares_of(judge, test, pass.alone);
    if (pass.shares.left_out)
        judge_skip(judge, copy_text("some bandwidths under load"),
                   "the hosts' cores, memory or PCIe set their pace");
    if (pass.shares.any_unlike)
        judge_skip(judge, copy_text("some bandwidths under load"),
                   "they go by send and receive, and the mesh by direct copies");
    judge_hubs(&pass, END_SRC);
    judge_hubs(&pass, END_DST);
    judge_spread(&pass);
    free(pass.shares.flows);
}

void judge_under_load(struct judge *judge)
{
    for (uint32_t t = 0; t < judge->run->test_count; t++)
        if (test_is_loaded(judge->run->tests[t]))
            judge_test(judge, judge->run->tests[t]);
}
