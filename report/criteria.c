#include "report/criteria.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/limits.h"
#include "report/limits_file.h"
#include "report/topology.h"

enum { MAX_EXPECTED = 1000000000 };

/* What was not given is NULL. */
struct criteria {
    json_t *expect, *oversubscription, *limits;
    struct topology *topology;
};

static bool read_count(const char *item, json_t *expect, char why[WHY_BYTES])
{
    static const char *const names[] = {"hosts", "devices", "domains"};
    char name[16], digits[16];
    int end = 0;
    if (sscanf(item, " %15[A-Za-z] = %15[0-9] %n", name, digits, &end) != 2 || item[end])
        return explain(why, "--expect: '%.80s' is not NAME=COUNT; write hosts=144,devices=576",
                       item);
    long long count = strtoll(digits, nullptr, 10);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcasecmp(name, names[i]) != 0)
            continue;
        if (json_object_get(expect, names[i]))
            return explain(why, "--expect: %s is given twice; keep one", names[i]);
        json_object_set_new(expect, names[i], json_integer(count));
        return (count >= 1 && count <= MAX_EXPECTED) ||
               explain(why, "--expect: %s must be from 1 to %d", names[i], MAX_EXPECTED);
    }
    return explain(why, "--expect: unknown name '%s'; the names are hosts, devices and domains",
                   name);
}

static bool read_expect(const char *text, json_t *expect, char why[WHY_BYTES])
{
    char *items = copy_text(text);
    bool read = true;
    for (char *rest = items; read && rest;)
        read = read_count(strsep(&rest, ","), expect, why);
    free(items);
    return read;
}

static bool read_all(const struct criteria_options *options, struct criteria *criteria,
                     char why[WHY_BYTES])
{
    if (options->oversubscription > 0)
        criteria->oversubscription = json_real(options->oversubscription);
    if (options->expect) {
        criteria->expect = json_object();
        if (!read_expect(options->expect, criteria->expect, why))
            return false;
    }
    if (options->limits) {
        criteria->limits = limits_file_read(options->limits, why);
        if (!criteria->limits)
            return false;
    }
    if (options->topology)
        criteria->topology = topology_read(options->topology, why);
    return !options->topology || criteria->topology;
}

struct criteria *criteria_read(const struct criteria_options *options, char why[WHY_BYTES])
{
    struct criteria *criteria = allocate(1, sizeof *criteria);
    if (read_all(options, criteria, why))
        return criteria;
    criteria_free(criteria);
    return nullptr;
}

static void store(struct run *run, const char *name, json_t *criterion)
{
    if (!criterion)
        return;
    if (!json_is_object(json_object_get(run->about, "criteria")))
        json_object_set_new(run->about, "criteria", json_object());
    json_object_set(json_object_get(run->about, "criteria"), name, criterion);
}

static bool store_topology(const struct criteria *criteria, struct run *run, bool nics_known,
                           char why[WHY_BYTES])
{
    if (!criteria->topology)
        return true;
    json_t *topology = topology_place(criteria->topology, run, nics_known, why);
    if (!topology)
        return false;
    store(run, "topology", topology);
    json_decref(topology);
    return true;
}

bool criteria_apply_to_endpoints(const struct criteria *criteria, struct run *run,
                                 char why[WHY_BYTES])
{
    store(run, "expect", criteria->expect);
    store(run, "oversubscription", criteria->oversubscription);
    return store_topology(criteria, run, false, why);
}

bool criteria_apply_to_tests(const struct criteria *criteria, struct run *run, char why[WHY_BYTES])
{
    store(run, "limits", criteria->limits);
    return (!criteria->limits || limits_fit(run, why)) && store_topology(criteria, run, true, why);
}

void criteria_free(struct criteria *criteria)
{
    if (!criteria)
        return;
    json_decref(criteria->expect);
    json_decref(criteria->oversubscription);
    json_decref(criteria->limits);
    topology_free(criteria->topology);
    free(criteria);
}
