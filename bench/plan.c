#include "bench/plan.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/text.h"

enum { MIB = 1 << 20 };
/* With fewer hosts, no two pairs of them can meet in the fabric. */
enum { BISECTION_HOSTS = 4 };
static const uint64_t NETWORK_CAPACITY = 16 * (uint64_t)MIB;
static const uint64_t LEAST_CACHED_CAPACITY = 64 * (uint64_t)MIB;

static const struct transport_ops *ops_of(const struct fleet *fleet, const struct path_class *class)
{
    return class->transport == NO_TRANSPORT ? nullptr
                                            : fleet->transports[class->transport].plugin->transport;
}

int plan_engine(const struct transport_ops *ops, const char *engine)
{
    for (int i = 0; ops->engines && *engine && ops->engines[i]; i++)
        if (strcmp(ops->engines[i], engine) == 0)
            return i;
    return ops->engines && *engine ? -1 : 0;
}

/* ---- Tests ---- */

/* False when the list is full. */
static bool add_once(struct test_list *tests, const struct test_kind *kind, const char *engine)
{
    for (int i = 0; i < tests->count; i++)
        if (tests->items[i].kind == kind && strcmp(tests->items[i].engine, engine) == 0)
            return true;
    if (tests->count == MAX_TESTS)
        return false;
    struct test *added = &tests->items[tests->count++];
    added->kind = kind;
    snprintf(added->engine, sizeof added->engine, "%s", engine);
    return true;
}

bool plan_add_test(struct plan *plan, const struct fleet *fleet, const struct test *asked,
                   struct error *error)
{
    const struct test_kind *kind = asked->kind;
    const struct path_class *pathless = nullptr;
    bool has_path = false, has_engine = false, fits = true;
    for (const struct path_class *class = plan->paths.classes;
         class < plan->paths.classes + plan->paths.class_count; ++class) {
        if (class->span != kind->span)
            continue;
        const struct transport_ops *ops = ops_of(fleet, class);
        has_path |= ops != nullptr;
        pathless = ops ? pathless : class;
        for (int i = 0; ops && ops->engines && ops->engines[i]; i++)
            /* A latency has an engine only where a processor's is named. */
            if ((kind->quantity != QUANTITY_LATENCY ||
                 (*asked->engine && ops->processor_engines >> i & 1)) &&
                (*asked->engine ? strcmp(asked->engine, ops->engines[i]) == 0
                                : !(class->named_engines >> i & 1))) {
                fits &= add_once(&plan->tests, kind, ops->engines[i]);
                has_engine = true;
            }
    }
    if (!has_path)
        return fail(error, ERROR_FAILED, "%s cannot run here: %s", kind->name,
                    pathless ? pathless->why.text
                             : "it needs two endpoints, and this job has one; start more ranks");
    if (*asked->engine && !has_engine)
        return fail(error, ERROR_FAILED,
                    "no transport in use has an engine '%s'; write -t %s, or see 'meshbw list'",
                    asked->engine, kind->name);
    if (!has_engine)
        fits = add_once(&plan->tests, kind, "");
    return fits || fail(error, ERROR_FAILED,
                        "with each engine, these are more than %d tests; name fewer", MAX_TESTS);
}

struct chooser {
    struct plan *plan;
    struct fleet *fleet;
    struct run *run;
    struct error *error;
};

/* A compiled program does one kind of thing at a time, and loads nothing. */
static bool suits_devices(const struct fleet *fleet, const struct test_kind *kind)
{
    bool is_loaded = pattern_is_loaded(kind->pattern),
         is_latency = kind->quantity == QUANTITY_LATENCY;
    return !fleet->in_lockstep ||
           (kind->span == SPAN_PEERS ? !(is_loaded && is_latency) : !is_loaded && !is_latency);
}

static bool choose(const struct chooser *chooser, const struct test *asked)
{
    struct plan *plan = chooser->plan;
    const struct test_kind *kind = asked->kind - asked->kind->statistic;
    const struct test_kind *load = catalog_load_of(kind);
    if (!suits_devices(chooser->fleet, kind))
        return fail(chooser->error, ERROR_FAILED, "%s cannot run on %s; leave it out of -t",
                    kind->name, fleet_transport_name(chooser->fleet, 0));
    bool chosen =
        paths_build(&plan->paths, kind->span, chooser->fleet, chooser->run, chooser->error) &&
        (!load ||
         paths_build(&plan->paths, load->span, chooser->fleet, chooser->run, chooser->error));
    if (kind->pattern != PATTERN_PROBES)
        return chosen && plan_add_test(plan, chooser->fleet, asked, chooser->error);
    for (int i = 0; chosen && i < STATISTIC_COUNT; i++)
        chosen =
            plan_add_test(plan, chooser->fleet, &(struct test){.kind = kind + i}, chooser->error);
    return chosen;
}

static bool choose_named(const struct chooser *chooser, const char *name)
{
    struct test test;
    return catalog_find(name, &test) && choose(chooser, &test);
}

/* It tests the fabric, which is the same to every engine. */
static bool choose_on_one_engine(const struct chooser *chooser, const char *name)
{
    struct test_list *tests = &chooser->plan->tests;
    int before = tests->count;
    bool chosen = choose_named(chooser, name);
    tests->count = tests->count > before ? before + 1 : before;
    return chosen;
}

static bool choose_suite(const struct chooser *chooser, bool acceptance)
{
    const struct placement *placement = &chooser->fleet->placement;
    int endpoints = placement->endpoint_count;
    for (const struct test_kind *kind = test_kinds; kind->name; kind++)
        if (catalog_is_default(kind, endpoints) && suits_devices(chooser->fleet, kind) &&
            !choose(chooser, &(struct test){.kind = kind}))
            return false;
    if (!acceptance)
        return placement->host_count < BISECTION_HOSTS || chooser->fleet->options->serial ||
               choose_on_one_engine(chooser, "bisect_random_write");
    if (endpoints > 1 && !choose_named(chooser, "duplex_write"))
        return false;
    if (chooser->fleet->in_lockstep)
        return endpoints < 3 || choose_named(chooser, "bisect_random_write");
    return endpoints < 3 || (choose_on_one_engine(chooser, "bisect_random_write") &&
                             choose_on_one_engine(chooser, "incast_write") &&
                             choose_named(chooser, "loaded_latency"));
}

static bool choose_tests(struct plan *plan, struct fleet *fleet, struct run *run,
                         struct error *error)
{
    const struct placement *placement = &fleet->placement;
    const struct host *first = &placement->hosts[0];
    if (placement->endpoint_count == 1 && !first->device_count)
        return fail(error, ERROR_FAILED, "nothing to measure: one rank and no device (%s)%s",
                    first->survey->no_devices.text,
                    first->survey->no_devices.kind == ERROR_UNSUPPORTED
                        ? "; start two ranks or more, as in 'mpirun -np 4 meshbw'"
                        : "");
    const struct chooser chooser = {plan, fleet, run, error};
    const struct test_list *asked = &fleet->options->tests;
    bool has_file_test = false;
    for (const struct test *test = asked->items; test < asked->items + asked->count; test++) {
        has_file_test |= test->kind->pattern == PATTERN_FILE;
        if (!(test->kind->pattern == PATTERN_SUITE ? choose_suite(&chooser, true)
                                                   : choose(&chooser, test)))
            return false;
    }
    if (fleet->options->flows)
        return has_file_test || choose_named(&chooser, "flows_write");
    return asked->count || choose_suite(&chooser, false);
}

/* ---- Buffers ---- */

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static uint64_t capacity_of(const struct fleet *fleet, const struct path_class *class)
{
    if (fleet->options->message_bytes)
        return fleet->options->message_bytes;
    uint64_t on_device = UINT64_MAX, past_cache = LEAST_CACHED_CAPACITY;
    for (int i = 0; i < fleet->placement.endpoint_count; i++) {
        const struct device *device = &fleet->placement.endpoints[i].device;
        if (device->kind != MEMORY_HOST && device->default_buffer_bytes < on_device)
            on_device = device->default_buffer_bytes;
        while (past_cache < 2 * fleet->workers[i].opened.binding.cache_bytes)
            past_cache *= 2;
    }
    if (class->uses_device)
        return on_device;
    return class->cached ? past_cache : NETWORK_CAPACITY;
}

static void size_buffers(struct plan *plan, const struct fleet *fleet)
{
    struct attach_order *buffers = &plan->buffers;
    for (const struct test *test = plan->tests.items; test < plan->tests.items + plan->tests.count;
         test++)
        buffers->shares_host |= test->kind->host_source || test->kind->host_destination;
    bool any_without_device = false;
    for (int i = 0; i < fleet->placement.host_count; i++)
        any_without_device |= !fleet->placement.hosts[i].device_count;
    for (int i = 0; i < plan->paths.class_count; i++) {
        const struct path_class *class = &plan->paths.classes[i];
        if (class->transport == NO_TRANSPORT)
            continue;
        uint64_t capacity = plan->capacity[i] = capacity_of(fleet, class);
        buffers->used[class->transport] = true;
        buffers->device_bytes = larger(buffers->device_bytes, capacity);
        bool uses_host = class->span == SPAN_PEERS ? !class->uses_device || any_without_device
                                                   : class->span >= SPAN_HOST_TO_DEVICE;
        uses_host |= class->span == SPAN_PEERS && buffers->shares_host &&
                     ops_of(fleet, class)->attach_shared;
        uint64_t *host_bytes = &buffers->host_bytes[class->transport];
        *host_bytes = larger(*host_bytes, uses_host ? capacity : 0);
        *host_bytes = larger(*host_bytes, class->has_host_twin ? HOST_TWIN_BYTES : 0);
    }
    buffers->receive_factor = 1;
    for (int i = 0; i < plan->tests.count; i++)
        if (plan->tests.items[i].kind->pattern == PATTERN_DUPLEX)
            buffers->receive_factor = 2;
}

static bool check_lockstep_options(const struct fleet *fleet, struct error *error)
{
    struct repeats repeats = options_repeats(fleet->options);
    if (repeats.least_messages || repeats.use_mean)
        return fail(error, ERROR_FAILED,
                    "these devices give the median of %d runs of a program; leave out -i, --loops "
                    "and --mean",
                    MAX_EXCHANGE_SAMPLES);
    /* Two buffers leave half of a device to the programs, which hold them in its own memory. */
    uint64_t most = fleet->placement.endpoints[0].device.memory_bytes / 4;
    return fleet->options->message_bytes <= most ||
           fail(error, ERROR_FAILED, "the buffers do not fit the devices; give a -b of %d or less",
                (int)(most / MIB));
}

/* Linux grants more than it has, and kills the job when the pages are touched. */
bool plan_check_memory(const struct plan *plan, const struct fleet *fleet, struct error *error)
{
    double each = 0;
    for (int i = 0; i < MAX_PLUGINS; i++)
        each += (double)plan->buffers.host_bytes[i] * (1 + plan->buffers.receive_factor);
    const struct placement *placement = &fleet->placement;
    for (int i = 0; i < placement->host_count; i++) {
        const struct machine *machine = &placement->machines[placement->hosts[i].machine];
        double needed = each * machine->endpoint_count, available = (double)machine->memory_bytes;
        if (needed > 0.9 * available)
            return fail(error, ERROR_FAILED,
                        "too little memory on %s: buffers for %d endpoints need %.0f MiB, and "
                        "%.0f MiB is available; give a smaller -b, or start fewer ranks",
                        placement->hosts[i].name, machine->endpoint_count, needed / MIB,
                        available / MIB);
    }
    return true;
}

/* ---- Schedules ---- */

/* Where endpoints outnumber cores, a pair of cores serves one ping-pong at a time. */
static uint32_t *share_cores(const struct placement *placement)
{
    uint32_t *core_of = allocate(placement->endpoint_count, sizeof *core_of), next = 0;
    for (int index = 0; index < placement->machine_count; index++) {
        const struct machine *machine = &placement->machines[index];
        int turns = machine->endpoint_count;
        if (turns > machine->cores)
            turns = machine->cores > 1 ? machine->cores / 2 : 1;
        for (int i = 0, seen = 0; i < placement->endpoint_count; i++)
            if (placement->endpoints[i].machine == index)
                core_of[i] = next + seen++ % turns;
        next += turns;
    }
    return core_of;
}

struct schedule_rules plan_rules(const struct plan *plan, const struct fleet *fleet,
                                 const struct test *test)
{
    struct schedule_rules rules = {
        .serial = fleet->options->serial, .only_class = EVERY_CLASS, .core_of = plan->core_of};
    for (int i = 0; i < plan->paths.class_count; i++) {
        const struct transport_ops *ops = ops_of(fleet, &plan->paths.classes[i]);
        rules.classes[i].needs_cores =
            test->kind->quantity == QUANTITY_LATENCY && ops && ops->latency == OPERATION_PINGPONG;
    }
    return rules;
}

size_t plan_round_count(const struct plan *plan, const struct fleet *fleet, const struct test *test)
{
    if (pattern_is_loaded(test->kind->pattern))
        return 0;
    struct schedule_rules rules = plan_rules(plan, fleet, test);
    struct schedule schedule =
        schedule_build(test->kind->pattern, &plan->paths.maps[test->kind->span], &rules);
    size_t count = schedule.round_count;
    schedule_free(&schedule);
    return count;
}

bool plan_build(struct plan *plan, struct fleet *fleet, struct run *run, struct error *error)
{
    plan->core_of = share_cores(&fleet->placement);
    bool chosen = choose_tests(plan, fleet, run, error);
    paths_hand_over(&plan->paths, fleet, run);
    if (chosen)
        size_buffers(plan, fleet);
    return chosen && (!fleet->in_lockstep || check_lockstep_options(fleet, error));
}

static size_t cell_count(const struct plan *plan, const struct run *run, int test, int class)
{
    const struct run_test *results = run->tests[test];
    const struct path_map *map = &plan->paths.maps[plan->tests.items[test].kind->span];
    size_t count = 0;
    for (size_t i = 0; i < run_cell_count(run, results); i++)
        count += map->class_of[i] == class && results->cells[i].status != CELL_ABSENT;
    return count;
}

void plan_print(FILE *out, const struct plan *plan, const struct fleet *fleet,
                const struct run *run)
{
    const struct placement *placement = &fleet->placement;
    fprintf(out, "%d endpoints on %d host%s\n", placement->endpoint_count, placement->host_count,
            placement->host_count == 1 ? "" : "s");
    for (int i = 0; i < placement->endpoint_count; i++) {
        const struct endpoint *endpoint = &placement->endpoints[i];
        char *line = format_text("%4d  %s %s  rank %d, cpus %s%s%s", i,
                                 placement->hosts[endpoint->host].name, endpoint->device.name,
                                 endpoint->rank, fleet->workers[i].opened.binding.cpus,
                                 *endpoint->device.model ? ", " : "", endpoint->device.model);
        text_print_safely(out, line);
        fputc('\n', out);
        free(line);
    }
    for (int test = 0; test < plan->tests.count; test++) {
        fprintf(out, "%s: %u rounds\n", run->tests[test]->name, run->tests[test]->rounds);
        for (int i = 0; i < plan->paths.class_count; i++) {
            const struct path_class *class = &plan->paths.classes[i];
            size_t cells = cell_count(plan, run, test, i);
            if (!cells)
                continue;
            fprintf(out, "  %zu cells ", cells);
            if (class->transport == NO_TRANSPORT)
                fputs("with no path: ", out), text_print_safely(out, class->why.text);
            else
                fprintf(out, "on %s, path %s%s, buffers of %g MiB",
                        fleet->transports[class->transport].plugin->name, class->name,
                        class->through_host ? ", through host memory" : "",
                        (double)plan->capacity[i] / MIB);
            fputc('\n', out);
        }
    }
}

void plan_free(struct plan *plan)
{
    paths_free(&plan->paths);
    free(plan->core_of);
}
