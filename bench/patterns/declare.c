#include "bench/patterns/declare.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/random.h>

#include "bench/patterns/draw.h"
#include "bench/patterns/flows_file.h"
#include "bench/patterns/racks.h"
#include "bench/patterns/room.h"
#include "report/alloc.h"

enum { MOST_SEED = 999999, LOAD_TURN = 2 /* after the one turn of the probes */ };

/* ---- Drawing ---- */

/* Random pairs are there to load the fabric: those between hosts, which a healthy one joins. */
static uint8_t *rate_pairs(const struct session *session)
{
    const struct run *run = session->run;
    const struct endpoint *endpoints = session->fleet.placement.endpoints;
    size_t count = run->paths.class_of ? pair_set_size(&run->pairs) : 0;
    uint8_t *fitness = allocate(count, 1);
    for (size_t i = 0; i < count; i++) {
        struct pair pair = pair_set_at(&run->pairs, i);
        if (pair.src == pair.dst)
            continue;
        const struct path_class *class = &session->plan.paths.classes[run->paths.class_of[i]];
        bool good = !class->optional && endpoints[pair.src].host != endpoints[pair.dst].host;
        if (class->transport != NO_TRANSPORT)
            fitness[i] = good ? FITNESS_GOOD : FITNESS_POOR;
    }
    return fitness;
}

static bool draw_into(const struct session *session, enum pattern pattern, uint16_t *turns,
                      uint16_t first_turn, char why[WHY_BYTES])
{
    const struct run *run = session->run;
    uint32_t *host_of = allocate(run->endpoint_count, sizeof *host_of);
    uint32_t *rack_of = allocate(run->endpoint_count, sizeof *rack_of);
    uint8_t *fitness = rate_pairs(session);
    for (uint32_t i = 0; i < run->endpoint_count; i++)
        host_of[i] = (uint32_t)session->fleet.placement.endpoints[i].host;
    struct drawing drawing = {
        .pairs = &run->pairs,
        .host_of = host_of,
        .rack_of = rack_of,
        .rack_count = racks_find(session->groups, run->endpoint_count, rack_of),
        .fitness = fitness,
        .seed = (uint64_t)json_number_value(json_object_get(run->about, "seed")),
    };
    drawing.turns = turns;
    bool needs_racks = pattern == PATTERN_RACK_TO_RACK || pattern == PATTERN_DEVICE_TO_RACK;
    bool drawn = needs_racks && !drawing.rack_count
                     ? explain(why, "it needs two racks; give a --topology with blocks or leaf "
                                    "switches, or run it across NVLink domains")
                     : draw_pattern(&drawing, pattern, first_turn, why);
    free(fitness);
    free(rack_of);
    free(host_of);
    return drawn;
}

static void choose_seed(const struct session *session)
{
    uint32_t random = 0;
    if (json_object_get(session->run->about, "seed"))
        return;
    if (getrandom(&random, sizeof random, 0) < 0)
        random = 0;
    int seed = session->options.seed ? session->options.seed : 1 + (int)(random % MOST_SEED);
    json_object_set_new(session->run->about, "seed", json_integer(seed));
}

static bool draw_test(const struct session *session, enum pattern pattern, struct run_test *results,
                      char why[WHY_BYTES])
{
    const struct run *run = session->run;
    char cause[WHY_BYTES];
    if (pattern_is_random(pattern)) {
        choose_seed(session);
        json_object_set(results->parameters, "seed", json_object_get(run->about, "seed"));
    }
    run_set_turn(run, results, 0, 0);
    if (pattern == PATTERN_FILE && !session->options.flows)
        return explain(why, "%s needs its flows; add --flows FILE", results->name);
    if (pattern == PATTERN_PROBES && run->endpoint_count < 3)
        return explain(why, "%s needs three endpoints; start more ranks", results->name);
    if (pattern == PATTERN_FILE) {
        if (!flows_file_read(session->options.flows, run, results->turns, why))
            return false;
    } else if (!draw_into(session, pattern, results->turns, 1, cause)) {
        return explain(why, "%s cannot run here: %.500s", results->name, cause);
    }
    for (size_t i = 0; i < run_cell_count(run, results); i++)
        results->cells[i].status = results->turns[i] ? CELL_NOT_RUN : CELL_ABSENT;
    bool fans = pattern >= PATTERN_FAN_IN && pattern <= PATTERN_ALL_TO_ALL;
    if (fans && !run->pairs.listed && run->endpoint_count > MAX_PEERS + 1)
        run_note(session->run, "%s: each endpoint has flows with its %d nearest peers by id",
                 results->name, MAX_PEERS);
    return true;
}

/* ---- Listing ---- */

static void list_cell(struct turn_list *list, uint16_t turn, struct pair pair,
                      const struct test_kind *kind)
{
    if (list->flows)
        list->flows[list->first[turn]++] = (struct attempt){.pair = pair, .kind = kind};
    else
        list->first[turn + 1]++;
}

/* Counts the flows, two places on, or once there is room for them places them. */
static void list_cells(struct turn_list *list, const struct session *session, int test,
                       const uint16_t *load)
{
    const struct run_test *results = session->run->tests[test];
    const struct test_kind *kind = session->plan.tests.items[test].kind;
    const struct test_kind *other = catalog_load_of(kind);
    for (size_t i = 0; i < run_cell_count(session->run, results); i++) {
        struct pair pair = run_cell_pair(session->run, results, i);
        uint16_t turn = results->turns[i];
        if (turn)
            list_cell(list, turn, pair, kind);
        if (load && load[i] == LOAD_TURN)
            list_cell(list, 1, pair, other);
        else if (!load && other && turn)
            list_cell(list, turn, pair, other);
    }
}

struct turn_list declare_list_turns(const struct session *session, int test)
{
    const struct run_test *results = session->run->tests[test];
    size_t cells = run_cell_count(session->run, results);
    uint16_t *load = nullptr;
    if (session->plan.tests.items[test].kind->pattern == PATTERN_PROBES &&
        catalog_load_of(session->plan.tests.items[test].kind)) {
        char unused[WHY_BYTES];
        load = memcpy(allocate(cells, sizeof *load), results->turns, cells * sizeof *load);
        draw_into(session, PATTERN_BISECT_RANDOM, load, LOAD_TURN, unused);
    }
    struct turn_list list = {0};
    for (size_t i = 0; i < cells; i++)
        list.count = MAX(list.count, results->turns[i]);
    list.first = allocate(list.count + 3, sizeof *list.first);
    list_cells(&list, session, test, load);
    for (uint32_t turn = 1; turn <= list.count; turn++)
        list.first[turn + 1] += list.first[turn];
    list.flows = allocate(list.first[list.count + 1], sizeof *list.flows);
    list_cells(&list, session, test, load);
    free(load);
    return list;
}

void turn_list_free(struct turn_list *list)
{
    free(list->first);
    free(list->flows);
}

/* ---- Fitting ---- */

/* A pair with a flow each way is one peer. */
static bool check_peers(const struct run *run, const struct run_test *results,
                        const struct attempt *flows, size_t count, uint16_t turn,
                        char why[WHY_BYTES])
{
    uint32_t *peers = allocate(run->endpoint_count, sizeof *peers), busiest = 0;
    for (const struct attempt *flow = flows; flow < flows + count; flow++) {
        struct pair pair = flow->pair;
        if (pair.src > pair.dst &&
            results->turns[pair_set_find(&run->pairs, pair_reversed(pair))] == turn)
            continue;
        peers[pair.src]++;
        peers[pair.dst]++;
    }
    for (uint32_t i = 0; i < run->endpoint_count; i++)
        busiest = peers[i] > peers[busiest] ? i : busiest;
    uint32_t most = peers[busiest];
    free(peers);
    return most <= MAX_PEERS ||
           explain(why, "%s: endpoint %u has %u peers in turn %u, and the limit is %d; give fewer",
                   results->name, busiest, most, turn, MAX_PEERS);
}

static bool fit_test(struct session *session, int test, char why[WHY_BYTES])
{
    struct run_test *results = session->run->tests[test];
    enum span span = session->plan.tests.items[test].kind->span;
    uint32_t *factor = &session->plan.buffers.receive_factor;
    struct turn_list list = declare_list_turns(session, test);
    bool fits = true;
    results->rounds = 0;
    for (uint32_t turn = 0; fits && turn < list.count; turn++) {
        const struct attempt *flows = list.flows + list.first[turn];
        size_t count = list.first[turn + 1] - list.first[turn];
        if (!count)
            continue;
        uint32_t sharers = room_sharers(flows, count, session->run->endpoint_count);
        uint32_t needed = room_receive_factor(&session->options, span, sharers);
        *factor = MAX(*factor, needed);
        results->rounds += !catalog_is_tail(session->plan.tests.items[test].kind);
        fits = check_peers(session->run, results, flows, count, (uint16_t)(turn + 1), why);
    }
    turn_list_free(&list);
    return fits;
}

bool declare_flows(struct session *session, char why[WHY_BYTES])
{
    for (int test = 0; test < session->plan.tests.count; test++) {
        enum pattern pattern = session->plan.tests.items[test].kind->pattern;
        struct run_test *results = session->run->tests[test];
        if (!pattern_is_loaded(pattern))
            continue;
        if (!(test_is_loaded(results) || draw_test(session, pattern, results, why)) ||
            !fit_test(session, test, why))
            return false;
    }
    struct error error;
    return plan_check_memory(&session->plan, &session->fleet, &error) ||
           explain(why, "%s", error.text);
}
