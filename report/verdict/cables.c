/* Blames the cables of a Pod, in place of every pair that is routed over them. */
#include "report/verdict/cable_harms.h"
#include "report/verdict/wording.h"

static const char CABLE_NEXT[] =
    "Reseat or swap those cables, and test the two IPUs with gc-iputraffictest.";
static const char BOARD_NEXT[] = "Test it with gc-iputraffictest and power-cycle the IPU-Machine. "
                                 "Replace the machine if the fault stays.";
static const char GATEWAY_NEXT[] =
    "Find the port with gc-gwlinkstraffictest, and reseat or swap its GW-Link cable.";
static const char LOOP_NEXT[] =
    "Reseat or swap the cables from the last IPU-Machine back to the first. If none are meant to "
    "be there, have V-IPU route the partition as a mesh.";
static const char SHAPE_NEXT[] =
    "Check the cables from the last IPU-Machine back to the first, and that the V-IPU cluster and "
    "partition are a torus. If there is no loop, give --ipu-topology mesh.";
static const char MOST_NEXT[] = "Look for one cause: reset the partition, and check the sync "
                                "cables and the firmware of the IPU-Machines.";

struct inquest {
    struct judge *judge;
    struct suspicions all;
    /* The bad cables that the next finding is about. */
    struct suspicion **taken;
    size_t taken_count;
};

/* ---- One finding ---- */

static bool may_cross(const struct ladder *ladder, struct pair pair, const struct cable *cable)
{
    unsigned hops = ladder_hops(ladder, pair.src, pair.dst);
    for (unsigned i = 0; i < 2 * cable->width; i++)
        if (ladder_hops(ladder, pair.src, cable_pair(cable, i).src) + 1 +
                ladder_hops(ladder, cable_pair(cable, i).dst, pair.dst) ==
            hops)
            return true;
    return false;
}

/* Returns how many pairs that is. A permutation between racks fails as a whole. */
static size_t excuse_routes(const struct inquest *inquest)
{
    const struct pod *pod = inquest->judge->pod;
    size_t count = 0;
    for (struct pair_walk at = {.set = &inquest->judge->run->pairs}; pair_walk_next(&at);) {
        bool is_hit = inquest->all.harm == HARM_FAILURE && pod_joins_racks(pod, at.pair);
        for (size_t i = 0; i < inquest->taken_count && !is_hit; i++)
            is_hit = may_cross(&pod->routed, at.pair, &inquest->taken[i]->cable);
        pod->excused[at.number] |= is_hit << inquest->all.harm;
        count += is_hit;
    }
    return count;
}

/* Takes the cause's members and the subject, and clears the cables that were taken. */
static void accuse(struct inquest *inquest, struct cause cause, char *subject, const char *next)
{
    struct judge *judge = inquest->judge;
    const struct suspicion *first = inquest->taken[0];
    cause.cells = excuse_routes(inquest);
    cause.samples[cause.sample_count++] = first->pair;
    struct finding finding;
    if (inquest->all.harm == HARM_SLOWNESS) {
        finding = judge_finding(judge, KIND_SLOW, &cause, first->test);
        finding.depth = first->depth;
        json_array_extend(finding.readings, first->readings);
    } else {
        finding = judge_failure_finding(judge, &cause, inquest->all.harm == HARM_CORRUPT);
    }
    finding.subject = subject;
    finding.next = next;
    finding.rival = "which cable is at fault, since a permutation fails as a whole";
    append_text(&finding.detail, ". ", "This accounts for the %zu pairs that may depend on it",
                finding.cause.cells);
    findings_add(&judge->findings, finding);
    while (inquest->taken_count)
        inquest->taken[--inquest->taken_count]->test = nullptr;
}

/* With every IPU at an end of a cable that was taken. */
static struct cause cause_at_ends(const struct inquest *inquest, enum scope scope)
{
    uint32_t count = inquest->judge->run->endpoint_count;
    struct cause cause = {.scope = scope, .members = allocate(count, sizeof *cause.members)};
    bool *is_end = allocate(count, sizeof *is_end);
    for (size_t i = 0; i < inquest->taken_count; i++)
        for (unsigned k = 0; k < 2 * inquest->taken[i]->cable.width; k++)
            is_end[cable_pair(&inquest->taken[i]->cable, k).src] = true;
    for (uint32_t i = 0; i < count; i++)
        if (is_end[i])
            cause.members[cause.member_count++] = i;
    free(is_end);
    cause.avoid_count = scope == SCOPE_FABRIC ? cause.member_count : 0;
    return cause;
}

/* ---- The fewest causes, the widest first ---- */

typedef bool cable_test(const struct pod *pod, const struct cable *cable, uint32_t about);

/* Takes the bad ones of the cables that pass the test. Returns how many pass it. */
static size_t take(struct inquest *inquest, bool is_gateway, cable_test *test, uint32_t about)
{
    size_t count = inquest->taken_count = 0;
    for (size_t i = 0; i < inquest->all.count; i++) {
        struct suspicion *one = &inquest->all.items[i];
        if (one->cable.is_gateway != is_gateway ||
            (test && !test(inquest->judge->pod, &one->cable, about)))
            continue;
        count++;
        if (one->test)
            inquest->taken[inquest->taken_count++] = one;
    }
    return count;
}

static void blame_most(struct inquest *inquest, bool is_gateway)
{
    size_t count = take(inquest, is_gateway, nullptr, 0), bad = inquest->taken_count;
    bool fail_together = is_gateway && inquest->all.harm == HARM_FAILURE && bad > 1;
    if (!fail_together && (bad <= 2 || 2 * bad <= count))
        return;
    struct cause cause = cause_at_ends(inquest, SCOPE_FABRIC);
    cause.ambiguous = fail_together;
    accuse(inquest, cause,
           format_text("On %zu of the %zu %s, data", bad, count,
                       is_gateway ? "GW-Links" : "IPU-Links"),
           is_gateway ? GATEWAY_NEXT : MOST_NEXT);
}

static bool ends_at(const struct pod *pod, const struct cable *cable, uint32_t ipu)
{
    (void)pod;
    return cable->ends.src == ipu || cable->ends.dst == ipu;
}

static unsigned sides_at(const struct suspicion *one, uint32_t ipu)
{
    unsigned sides = suspicion_sides(one);
    return one->cable.ends.src == ipu || sides == SIDES_ACROSS ? sides : sides ^ SIDES_ACROSS;
}

static void blame_end(struct inquest *inquest, bool is_gateway, uint32_t ipu)
{
    size_t count = take(inquest, is_gateway, ends_at, ipu);
    if (count < 2 || inquest->taken_count < count)
        return;
    uint32_t members[IPUS_PER_MACHINE] = {ipu, ipu + 1, ipu + 2, ipu + 3};
    struct cause cause = finding_cause(is_gateway ? SCOPE_GROUP : SCOPE_ENDPOINT, members,
                                       inquest->taken[0]->cable.width);
    cause.sides = 0;
    for (size_t i = 0; i < count; i++)
        cause.sides |= sides_at(inquest->taken[i], ipu);
    char *name = run_endpoint_name(inquest->judge->run, ipu);
    accuse(inquest, cause,
           format_text(is_gateway ? "On every GW-Link of the IPU-Machine that holds %s, data"
                                  : "On every IPU-Link of %s, data",
                       name),
           is_gateway ? GATEWAY_NEXT : BOARD_NEXT);
    free(name);
}

static bool is_loop_of(const struct pod *pod, const struct cable *cable, uint32_t rack)
{
    return pod_closes_loop(pod, cable->ends) && cable->ends.src / pod->routed.size == rack;
}

static void blame_loop(struct inquest *inquest, uint32_t rack)
{
    take(inquest, false, is_loop_of, rack);
    if (inquest->taken_count < 2)
        return;
    char *one = wording_pair(inquest->judge, inquest->taken[0]->cable.ends);
    char *other = wording_pair(inquest->judge, inquest->taken[1]->cable.ends);
    accuse(inquest, cause_at_ends(inquest, SCOPE_GROUP),
           format_text("%sn both loop cables of the torus, %s and %s, data",
                       inquest->all.harm == HARM_FAILURE ? "The loop is open. O" : "O", one, other),
           LOOP_NEXT);
    free(other);
    free(one);
}

static void blame_cable(struct inquest *inquest, struct suspicion *one)
{
    const struct pod *pod = inquest->judge->pod;
    struct pair ends = one->cable.ends;
    unsigned sides = suspicion_sides(one);
    struct pair way = sides == SIDE_IN ? pair_reversed(ends) : ends;
    struct cause cause = finding_cause(SCOPE_LINK, (uint32_t[]){way.src, way.dst}, 2);
    cause.sides = sides == SIDES_ACROSS ? sides : SIDE_OUT;
    bool is_on_board =
        !one->cable.is_gateway && ends.src / IPUS_PER_MACHINE == ends.dst / IPUS_PER_MACHINE;
    const char *kind = one->cable.is_gateway        ? "GW-Link"
                       : pod_closes_loop(pod, ends) ? "loop cable"
                       : is_on_board                ? "IPU-Link inside an IPU-Machine"
                                                    : "IPU-Link cable";
    char *pair = wording_pair(inquest->judge, way);
    inquest->taken[0] = one;
    inquest->taken_count = 1;
    accuse(inquest, cause,
           format_text("On the %s from %s%s%s, data", kind, pair,
                       sides == SIDES_ACROSS ? " and back" : "",
                       one->cable.width > 1 ? ", which all IPUs of their IPU-Machines share" : ""),
           one->cable.is_gateway ? GATEWAY_NEXT
           : is_on_board         ? BOARD_NEXT
                                 : CABLE_NEXT);
    free(pair);
}

static void blame_for(struct judge *judge, enum harm harm)
{
    struct inquest inquest = {.judge = judge, .all = suspicions_of(judge, harm)};
    inquest.taken = allocate(inquest.all.count, sizeof(struct suspicion *));
    for (int is_gateway = 0; is_gateway < 2; is_gateway++) {
        blame_most(&inquest, is_gateway);
        for (uint32_t ipu = 0; ipu < judge->run->endpoint_count; ipu++)
            blame_end(&inquest, is_gateway, ipu);
    }
    for (uint32_t rack = 0; rack < judge->pod->routed.racks; rack++)
        blame_loop(&inquest, rack);
    for (size_t i = 0; i < inquest.all.count; i++)
        if (inquest.all.items[i].test)
            blame_cable(&inquest, &inquest.all.items[i]);
    free(inquest.taken);
    suspicions_free(&inquest.all);
}

/* ---- Another shape than was declared ---- */

static void judge_shape(struct judge *judge)
{
    const struct pod *pod = judge->pod;
    if (pod->declared.torus == pod->routed.torus)
        return;
    struct finding finding = {
        .kind = pod->declared.torus ? KIND_MISSING : KIND_FAST,
        .fault = pod->declared.torus,
        .cause = {.scope = SCOPE_GROUP,
                  .members = allocate(judge->run->endpoint_count, sizeof(uint32_t))},
        .message = format_text(
            "The IPU-Links were declared a %s, but %s a %s. The hop counts in the cells are "
            "those of the declared shape.",
            pod->declared.torus ? "torus" : "mesh",
            pod->measured ? "their latencies are those of" : "Poplar routes them as",
            pod->declared.torus ? "mesh: the loop cables are missing, or not in use" : "torus"),
        .next = pod->declared.torus ? SHAPE_NEXT : "Give --ipu-topology torus.",
    };
    for (uint32_t ipu = 0; ipu < judge->run->endpoint_count; ipu++)
        if ((ipu + 2) % pod->routed.size < 4)
            finding.cause.members[finding.cause.member_count++] = ipu;
    findings_add(&judge->findings, finding);
}

void judge_cables(struct judge *judge)
{
    if (!judge->pod)
        return;
    judge_shape(judge);
    for (int harm = 0; harm < HARM_COUNT; harm++)
        blame_for(judge, harm);
}
