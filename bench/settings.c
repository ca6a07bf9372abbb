#include "bench/settings.h"

#include <stdlib.h>
#include <string.h>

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
    {"timeout", "--timeout", SET_SECONDS, FIELD(timeout)},
    {"duration", "--duration", SET_SECONDS, FIELD(duration)},
    {"peers", "--peers", SET_COUNT, FIELD(peers)},
    {"gid_index", "--gid-index", SET_INDEX, FIELD(rdma.gid_index)},
    {"traffic_class", "--traffic-class", SET_INDEX, FIELD(rdma.traffic_class)},
    {"service_level", "--service-level", SET_INDEX, FIELD(rdma.service_level)},
    {"queue_pairs", "--queue-pairs", SET_INDEX, FIELD(rdma.queue_pairs)},
};
enum { SETTING_COUNT = sizeof settings / sizeof *settings };

/* NULL where the user gave none. */
static json_t *given(const struct options *options, const struct setting *setting)
{
    const void *field = (const char *)options + setting->field;
    switch (setting->type) {
    case SET_FLAG:
    case SET_OFF_FLAG:
        return *(const bool *)field ? json_boolean(setting->type == SET_FLAG) : NULL;
    case SET_TEXT:
        return *(const char *const *)field ? run_text(*(const char *const *)field) : NULL;
    case SET_BYTES:
        return *(const uint64_t *)field ? json_integer((json_int_t) * (const uint64_t *)field)
                                        : NULL;
    case SET_SECONDS:
        return *(const double *)field > 0 ? json_real(*(const double *)field) : NULL;
    default:
        return *(const int *)field >= (setting->type == SET_COUNT)
                   ? json_integer(*(const int *)field)
                   : NULL;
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
        *(const char **)field = text && strcmp(text, "auto") != 0 ? text : NULL;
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
    return object;
}

static bool refuse(const struct setting *setting, const json_t *stored, char why[WHY_BYTES])
{
    char *was = stored && !json_is_boolean(stored) ? json_dumps(stored, JSON_ENCODE_ANY) : NULL;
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

bool settings_adopt(struct options *options, const json_t *stored, char why[WHY_BYTES])
{
    for (const struct setting *setting = settings; setting < settings + SETTING_COUNT; setting++) {
        json_t *now = given(options, setting);
        const json_t *before = json_object_get(stored, setting->key);
        /* A program that rewrites JSON may turn 6.0 into 6. */
        bool same =
            json_equal(now, before) || (json_is_number(now) && json_is_number(before) &&
                                        json_number_value(now) == json_number_value(before));
        bool is_given = now != NULL;
        json_decref(now);
        if (is_given && !same)
            return refuse(setting, before, why);
        if (before && !is_given)
            take(options, setting, before);
    }
    return true;
}
