/* Judges what the endpoints say about themselves: their number, links and error counters. */
#include <string.h>

#include "report/criteria.h"
#include "report/verdict/judge.h"

/* Facts in which less than its like is a fault. */
static const struct {
    const char *key, *what;
    bool of_host; /* each endpoint counts those of its host that it could use */
    bool of_rail; /* rails may have different NICs */
} CAPACITIES[] = {
    {"links_active", "active NVLinks", false, false},
    {"pcie_width", "PCIe lanes", false, false},
    {"nic_pcie_width", "its NIC's PCIe lanes", false, true},
    {"nic_pcie_gt_per_s", "its NIC's PCIe GT/s", false, true},
    {"nic_gigabits", "its port's Gb/s", false, true},
    {"rdma_ports", "active RDMA ports", true, false},
};
enum { CAPACITY_COUNT = sizeof CAPACITIES / sizeof *CAPACITIES, MOST_COUNTERS = 4 };

static const json_t *about(const struct judge *judge, uint32_t endpoint)
{
    return judge->run->endpoints[endpoint].about;
}

/* The key of judge->usual for the endpoints that should have as much as this one. Free it. */
static char *like_of(const struct judge *judge, uint32_t endpoint, int capacity)
{
    const json_t *facts = about(judge, endpoint);
    bool of_rail = CAPACITIES[capacity].of_rail;
    return format_text("%s%s%s", text_at(facts, "model"), of_rail ? "\n" : "",
                       of_rail ? text_at(facts, "rail") : "");
}

static double usual_capacity(const struct judge *judge, uint32_t endpoint, int capacity)
{
    char *like = like_of(judge, endpoint, capacity);
    double usual = number_at(json_object_get(judge->usual, like), CAPACITIES[capacity].key);
    free(like);
    return usual;
}

/* Takes a figure for judge->usual, to be reduced by settle_usual(). */
static void add_usual(struct judge *judge, const char *model, const char *key, double figure)
{
    if (!json_object_get(judge->usual, model))
        json_object_set_new_nocheck(judge->usual, model, json_object());
    json_t *facts = json_object_get(judge->usual, model);
    if (!json_object_get(facts, key))
        json_object_set_new(facts, key, json_array());
    json_array_append_new(json_object_get(facts, key), json_real(figure));
}

/* What the best quarter have: most may be short, and one that has more sets no standard. */
static void settle_usual(json_t *facts)
{
    for (void *at = json_object_iter(facts); at; at = json_object_iter_next(facts, at)) {
        const json_t *all = json_object_iter_value(at);
        float *figures = allocate(json_array_size(all), sizeof *figures);
        for (size_t i = 0; i < json_array_size(all); i++)
            figures[i] = (float)json_number_value(json_array_get(all, i));
        json_object_iter_set_new(
            facts, at, figure_json(fmin(quantile_of(figures, json_array_size(all), 0.75), 1e9)));
        free(figures);
    }
}

/* Ranks that share a device do not make it two. `model` is that of the last one. */
static size_t count_devices(const struct judge *judge, const struct part *host, const char **model)
{
    json_t *devices = json_object();
    for (uint32_t i = 0; i < host->member_count; i++) {
        const struct run_endpoint *endpoint = &judge->run->endpoints[host->members[i]];
        if (!endpoint->device || !strncmp(endpoint->device, "mem", strlen("mem")))
            continue;
        const char *uuid = text_at(endpoint->about, "uuid");
        number_name(devices, *uuid ? uuid : endpoint->device);
        *model = text_at(endpoint->about, "model");
    }
    size_t count = json_object_size(devices);
    json_decref(devices);
    return count;
}

size_t inventory_devices(const struct judge *judge)
{
    size_t count = 0;
    const char *model;
    for (uint32_t i = 0; i < judge->parts.host_count; i++)
        count += count_devices(judge, &judge->parts.hosts[i], &model);
    return count;
}

size_t inventory_domains(const struct judge *judge)
{
    json_t *domains = json_object(), *lone_hosts = json_object();
    for (uint32_t i = 0; i < judge->run->endpoint_count; i++) {
        if (*text_at(about(judge, i), "domain"))
            number_name(domains, text_at(about(judge, i), "domain"));
        else if (number_at(about(judge, i), "links_active") > 0)
            number_name(lone_hosts, judge->parts.hosts[judge->parts.host_of[i]].name);
    }
    /* A GPU that has dropped out of its host's domain does not make another. */
    for (uint32_t i = 0; i < judge->run->endpoint_count; i++)
        if (*text_at(about(judge, i), "domain"))
            json_object_del(lone_hosts, judge->parts.hosts[judge->parts.host_of[i]].name);
    size_t count = json_object_size(domains) + json_object_size(lone_hosts);
    json_decref(domains);
    json_decref(lone_hosts);
    return count;
}

/* Returns the model of the first host that has a device, or NULL. */
static const char *find_usual(struct judge *judge)
{
    const char *first_model = nullptr, *model = nullptr;
    for (uint32_t i = 0; i < judge->parts.host_count; i++) {
        size_t count = count_devices(judge, &judge->parts.hosts[i], &model);
        if (count)
            add_usual(judge, model, "devices", (double)count);
        first_model = first_model ? first_model : model;
    }
    for (uint32_t i = 0; i < judge->run->endpoint_count; i++)
        for (int c = 0; c < CAPACITY_COUNT; c++) {
            if (!json_is_number(json_object_get(about(judge, i), CAPACITIES[c].key)))
                continue;
            char *like = like_of(judge, i, c);
            add_usual(judge, like, CAPACITIES[c].key,
                      number_at(about(judge, i), CAPACITIES[c].key));
            free(like);
        }
    for (void *at = json_object_iter(judge->usual); at;
         at = json_object_iter_next(judge->usual, at))
        settle_usual(json_object_iter_value(at));
    return first_model;
}

static json_t *shortfall_fields(double measured, double expected)
{
    return json_pack("{sI sI}", "measured", (json_int_t)measured, "expected", (json_int_t)expected);
}

/* Returns how many devices the host lacks. */
static double judge_host(struct judge *judge, const struct part *host, const char *model)
{
    double count = (double)count_devices(judge, host, &model);
    double usual = model ? number_at(json_object_get(judge->usual, model), "devices") : 0;
    const char *error = "";
    for (uint32_t i = 0; !*error && i < host->member_count; i++)
        error = text_at(about(judge, host->members[i]), "device_error");
    if (count >= usual && !*error)
        return 0;
    struct finding finding = {
        .kind = KIND_MISSING,
        .fault = true,
        .cause = finding_cause(SCOPE_HOST, host->members, host->member_count),
        .fields = count < usual ? shortfall_fields(count, usual) : nullptr,
        .next = "Compare lspci and the vendor's list (nvidia-smi -L, npu-smi info) with a good "
                "host's, look for the driver's errors in dmesg, and check that the job was given "
                "every device.",
    };
    if (count < usual)
        append_text(&finding.message, "", "%s has %.0f device%s, where its like have %.0f.",
                    host->name, count, plural_of((size_t)count), usual);
    if (*error)
        append_text(&finding.message, " ", "The devices of %s could not be listed: %s", host->name,
                    error);
    findings_add(&judge->findings, finding);
    return fmax(0, usual - count);
}

/* `explained` is the part of a shortfall that other findings already name. */
static void judge_expected(struct judge *judge, const char *what, size_t found, double explained)
{
    double expected = fmin(number_at(criteria_get(judge->run, "expect"), what), 1e15);
    if ((double)found + explained >= expected)
        return;
    findings_add(&judge->findings,
                 (struct finding){
                     .kind = KIND_MISSING,
                     .fault = true,
                     .cause = finding_cause(SCOPE_FABRIC, nullptr, 0),
                     .fields = shortfall_fields((double)found, expected),
                     .message = format_text("The run has %zu of the %.0f %s that --expect names.",
                                            found, expected, what),
                     .next = "Compare the run's hosts with the job's allocation.",
                 });
}

static bool host_has(const struct judge *judge, uint32_t endpoint, const char *key, double figure)
{
    const struct part *host = &judge->parts.hosts[judge->parts.host_of[endpoint]];
    for (uint32_t i = 0; i < host->member_count; i++)
        if (number_at(about(judge, host->members[i]), key) >= figure)
            return true;
    return false;
}

static void add_lost_capacity(const struct judge *judge, uint32_t endpoint, bool of_host,
                              char **text)
{
    const json_t *facts = about(judge, endpoint), *later = json_object_get(facts, "afterwards");
    for (int c = 0; c < CAPACITY_COUNT; c++) {
        const char *key = CAPACITIES[c].key;
        if (CAPACITIES[c].of_host != of_host || !json_is_number(json_object_get(facts, key)))
            continue;
        double usual = usual_capacity(judge, endpoint, c);
        if (number_at(facts, key) < usual * (1 - 1e-5) &&
            !(of_host && host_has(judge, endpoint, key, usual)))
            append_text(text, "; ", "%s: %g, where its like have %g", CAPACITIES[c].what,
                        number_at(facts, key), usual);
        else if (json_is_number(json_object_get(later, key)) &&
                 number_at(later, key) < number_at(facts, key))
            append_text(text, "; ", "%s fell from %g to %g during the run", CAPACITIES[c].what,
                        number_at(facts, key), number_at(later, key));
    }
}

bool inventory_lacks_capacity(const struct judge *judge, uint32_t endpoint)
{
    char *lost = nullptr;
    add_lost_capacity(judge, endpoint, false, &lost);
    bool lacks = lost;
    free(lost);
    return lacks;
}

/* `group` is "errors" or "counters". */
static void add_rises(const struct judge *judge, uint32_t endpoint, const char *group, char **text)
{
    json_t *counters = json_object_get(about(judge, endpoint), group);
    int shown = 0;
    for (void *at = json_object_iter(counters); at; at = json_object_iter_next(counters, at)) {
        const json_t *counter = json_object_iter_value(at);
        double rise = number_at(counter, "after") - number_at(counter, "before");
        if (rise > 0 && json_object_get(counter, "before") && shown++ < MOST_COUNTERS)
            append_text(text, "; ", "%s rose by %.0f", json_object_iter_key(at), rise);
    }
    if (shown > MOST_COUNTERS)
        append_text(text, "; ", "more %s rose", group);
}

char *inventory_remarks(const struct judge *judge, uint32_t endpoint)
{
    char *text = nullptr;
    add_lost_capacity(judge, endpoint, false, &text);
    add_lost_capacity(judge, endpoint, true, &text);
    add_rises(judge, endpoint, "errors", &text);
    add_rises(judge, endpoint, "counters", &text);
    const char *throttling = text_at(about(judge, endpoint), "throttling");
    if (!*throttling)
        throttling = text_at(json_object_get(about(judge, endpoint), "afterwards"), "throttling");
    if (*throttling)
        append_text(&text, "; ", "throttled: %s", throttling);
    return text;
}

/* A finding about the endpoint's cells cites these facts itself. */
static void judge_endpoint(struct judge *judge, uint32_t endpoint)
{
    char *lost = nullptr, *errors = nullptr;
    add_lost_capacity(judge, endpoint, false, &lost);
    add_rises(judge, endpoint, "errors", &errors);
    if ((lost || errors) && !findings_cite(&judge->findings, endpoint, lost))
        findings_add(&judge->findings, (struct finding){
                                           .kind = lost ? KIND_DEGRADED : KIND_ERRORS,
                                           .fault = lost,
                                           .cause = finding_cause(SCOPE_ENDPOINT, &endpoint, 1),
                                       });
    free(lost);
    free(errors);
}

/* A port that is down shows in its own endpoint's cells, and says nothing against the others. */
static void judge_ports(struct judge *judge, const struct part *host)
{
    for (uint32_t i = 0; i < host->member_count; i++)
        if (findings_cite(&judge->findings, host->members[i], true))
            return;
    char *lost = nullptr;
    for (uint32_t i = 0; i < host->member_count && !lost; i++)
        add_lost_capacity(judge, host->members[i], true, &lost);
    if (lost)
        findings_add(
            &judge->findings,
            (struct finding){
                .kind = KIND_DEGRADED,
                .fault = true,
                .cause = finding_cause(SCOPE_HOST, host->members, host->member_count),
                .message = format_text("%s has lost links. It reports: %s.", host->name, lost),
            });
    free(lost);
}

/* Links that even the best GPUs lack: each has some to every switch. */
static void judge_switches(struct judge *judge)
{
    uint32_t *members = allocate(judge->run->endpoint_count, sizeof *members), count = 0;
    double active = 0, links = 0;
    for (uint32_t i = 0; i < judge->run->endpoint_count; i++) {
        const json_t *usual = json_object_get(judge->usual, text_at(about(judge, i), "model"));
        if (!json_object_get(usual, "links_active") ||
            number_at(usual, "links_active") >= number_at(about(judge, i), "links"))
            continue;
        members[count++] = i;
        active = number_at(usual, "links_active");
        links = number_at(about(judge, i), "links");
    }
    if (count) {
        struct finding finding = {
            .kind = KIND_DEGRADED,
            .fault = true,
            .cause = finding_cause(SCOPE_FABRIC, members, count),
            .fields = shortfall_fields(active, links),
            .message = format_text("%u GPU%s: the best have %g of their %g NVLinks active, as when "
                                   "an NVSwitch is lost.",
                                   count, plural_of(count), active, links),
            .next = "Check the NVSwitches or switch trays, and the fabric manager's log.",
        };
        finding.cause.avoid_count = count;
        findings_add(&judge->findings, finding);
    }
    free(members);
}

void judge_inventory(struct judge *judge)
{
    const char *first_model = find_usual(judge);
    for (uint32_t i = 0; i < judge->run->endpoint_count; i++)
        judge_endpoint(judge, i);
    judge_switches(judge);
    double lacking = 0;
    for (uint32_t i = 0; i < judge->parts.host_count; i++) {
        judge_ports(judge, &judge->parts.hosts[i]);
        lacking += judge_host(judge, &judge->parts.hosts[i], first_model);
    }
    judge_expected(judge, "hosts", judge->parts.host_count, 0);
    judge_expected(judge, "devices", inventory_devices(judge), lacking);
    judge_expected(judge, "domains", inventory_domains(judge), 0);
}
