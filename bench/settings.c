#include "bench/settings.h"

#include <stdlib.h>
#include <string.h>

#include "bench/plugins.h"
#include "report/compare/matching.h"

enum setting_type {
    SET_FLAG,
    SET_OFF_FLAG,
    SET_TEXT,
    SET_BYTES,
    SET_SECONDS,
    SET_COUNT,
    SET_INDEX
};

#define FIELD(name) offsetof(struct options, name)

static const struct setting {
    const char *key, *option;
    enum setting_type type;
    size_t field;
} settings[] = {
    {"serial", "--serial", SET_FLAG, FIELD(serial)},
    {"share_devices", "--share-devices", SET_FLAG, FIELD(share_devices)},
    {"binding", "--no-binding", SET_OFF_FLAG, FIELD(no_binding)},
    {"transport", "--transport", SET_TEXT, FIELD(transport)},
    {"nic", "--nic", SET_TEXT, FIELD(nics)},
    {"bytes", "-b", SET_BYTES, FIELD(message_bytes)},
    {"samples", "-i", SET_COUNT, FIELD(samples)},
    {"loops", "--loops", SET_COUNT, FIELD(loops)},
    {"mean", "--mean", SET_FLAG, FIELD(use_mean)},
    {"timeout", "--timeout", SET_SECONDS, FIELD(timeout)},
    {"duration", "--duration", SET_SECONDS, FIELD(duration)},
    {"peers", "--peers", SET_COUNT, FIELD(peers)},
    {"gid_index", "--gid-index", SET_INDEX, FIELD(rdma.gid_index)},
    {"traffic_class", "--traffic-class", SET_INDEX, FIELD(rdma.traffic_class)},
    {"service_level", "--service-level", SET_INDEX, FIELD(rdma.service_level)},
    {"queue_pairs", "--queue-pairs", SET_INDEX, FIELD(rdma.queue_pairs)},
    {"sp_block", "--sp-block", SET_COUNT, FIELD(layout.sp_block)},
    {"rank_table", "--rank-table", SET_TEXT, FIELD(layout.rank_table)},
    {"ipu_topology", "--ipu-topology", SET_TEXT, FIELD(layout.ipu_topology)},
    {"gw_topology", "--gw-topology", SET_TEXT, FIELD(layout.gw_topology)},
    {"flows", "--flows", SET_TEXT, FIELD(flows)},
    {"sweep", "--sweep", SET_FLAG, FIELD(sweep)},
    {"sweep_sms", "--sweep-sms", SET_FLAG, FIELD(sweep_sms)},
};
enum { SETTING_COUNT = sizeof settings / sizeof *settings };

/* NULL where the user gave none. */
static json_t *given(const struct options *options, const struct setting *setting)
{
    const void *field = (const char *)options + setting->field;
    switch (setting->type) {
    case SET_FLAG:
    case SET_OFF_FLAG:
        return *(const bool *)field ? json_boolean(setting->type == SET_FLAG) : nullptr;
    case SET_TEXT:
        return *(const char *const *)field ? run_text(*(const char *const *)field) : nullptr;
    case SET_BYTES:
        return *(const uint64_t *)field ? json_integer((json_int_t) * (const uint64_t *)field)
                                        : nullptr;
    case SET_SECONDS:
        return *(const double *)field > 0 ? json_real(*(const double *)field) : nullptr;
    default:
        return *(const int *)field >= (setting->type == SET_COUNT)
                   ? json_integer(*(const int *)field)
                   : nullptr;
    }
}

static void take(struct options *options, const struct setting *setting, const json_t *value)
{
    void *field = (char *)options + setting->field;
    const char *text = json_string_value(value);
    switch (setting->type) {
    case SET_FLAG:
    case SET_OFF_FLAG:
        *(bool *)field = json_is_true(value) == (setting->type == SET_FLAG);
        break;
    case SET_TEXT:
        *(const char **)field = text && strcmp(text, "auto") != 0 ? text : nullptr;
        break;
    case SET_BYTES:
        *(uint64_t *)field = (uint64_t)json_integer_value(value);
        break;
    case SET_SECONDS:
        *(double *)field = json_number_value(value);
        break;
    default:
        *(int *)field = (int)json_integer_value(value);
    }
}

json_t *settings_json(const struct options *options)
{
    json_t *object = json_pack("{sb sb sb ss}", "serial", false, "share_devices", false, "binding",
                               true, "transport", "auto");
    for (const struct setting *setting = settings; setting < settings + SETTING_COUNT; setting++) {
        json_t *value = given(options, setting);
        if (value)
            json_object_set_new(object, setting->key, value);
    }
    if (options->labels.count)
        json_object_set_new(object, "label",
                            run_text(options->labels.paths[options->labels.count - 1]));
    return object;
}

static bool refuse(const struct setting *setting, const json_t *stored, char why[WHY_BYTES])
{
    char *was = stored && !json_is_boolean(stored) ? json_dumps(stored, JSON_ENCODE_ANY) : nullptr;
    explain(why,
            "--resume: the run was made %s %s%s%s%s, and its parameters cannot change; leave %s "
            "out, or start a new run with -o",
            was ? "with" : "without", setting->option, was ? " " : "", was ? was : "",
            !was                           ? ""
            : setting->type == SET_BYTES   ? "B"
            : setting->type == SET_SECONDS ? " s"
                                           : "",
            setting->option);
    free(was);
    return false;
}

static bool adopt_each(struct options *options, const json_t *stored, char why[WHY_BYTES])
{
    for (const struct setting *setting = settings; setting < settings + SETTING_COUNT; setting++) {
        json_t *now = given(options, setting);
        const json_t *before = json_object_get(stored, setting->key);
        bool same = values_agree(now, before), is_given = now != nullptr;
        json_decref(now);
        if (is_given && !same && options->resume)
            return refuse(setting, before, why);
        if (before && !is_given)
            take(options, setting, before);
    }
    return true;
}

static const char *adopter(const struct options *options)
{
    return options->resume ? "--resume" : "--like";
}

static bool adopt_tests(struct options *options, const struct run *run, char why[WHY_BYTES])
{
    struct test_list *tests = &options->tests;
    if (tests->count)
        return true;
    for (uint32_t i = 0; i < run->test_count; i++)
        if (i == MAX_TESTS || !catalog_find(run->tests[i]->name, &tests->items[tests->count++]))
            return explain(why, "%s: this version has no test '%s'; %s", adopter(options),
                           run->tests[i]->name,
                           options->resume ? "start a new run with -o" : "choose tests with -t");
    return true;
}

bool settings_adopt_run(struct options *options, const struct run *run, char why[WHY_BYTES])
{
    const char *transport = options->transport, *nics = options->nics;
    if (!adopt_each(options, json_object_get(run->about, "options"), why))
        return false;
    json_int_t seed = json_integer_value(json_object_get(run->about, "seed"));
    if (!options->seed && seed > 0 && seed <= INT32_MAX)
        options->seed = (int)seed;
    /* Every rank has started MPI from its own command line by now. */
    struct error unused;
    const struct plugin *plugin =
        options->transport ? plugins_load(options->transport, &unused) : nullptr;
    bool will_measure = !options->resume || !run->complete;
    if (will_measure && plugin && plugin_needs_mpi(plugin) &&
        (transport != options->transport || nics != options->nics))
        return explain(why, "%s: this run needs its transport named again: add --transport %s%s%s",
                       adopter(options), options->transport, options->nics ? " --nic " : "",
                       options->nics ? options->nics : "");
    return adopt_tests(options, run, why);
}
