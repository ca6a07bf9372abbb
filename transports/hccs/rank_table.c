#include "transports/hccs/rank_table.h"

#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "transports/hccs/wire.h"

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool is_number(const char *text, unsigned long long number)
{
    char *end;
    return strtoull(text, &end, 10) == number && end != text && !*end;
}

static bool has_devices(const json_t *server)
{
    const json_t *devices = json_object_get(server, "device");
    for (size_t i = 0; i < json_array_size(devices); i++)
        if (!*text_at(json_array_get(devices, i), "device_id"))
            return false;
    return json_array_size(devices) > 0;
}

static bool is_well_formed(const json_t *table, struct error *why)
{
    const char *version = text_at(table, "version");
    const json_t *servers = json_object_get(table, "server_list");
    if (strcmp(text_at(table, "status"), "completed") != 0)
        return fail(why, ERROR_FAILED, "its status is not \"completed\"");
    if (strcmp(version, "1.0") != 0 && strcmp(version, "1.2") != 0)
        return fail(why, ERROR_FAILED, "its version is not \"1.0\" or \"1.2\"");
    if (!json_array_size(servers))
        return fail(why, ERROR_FAILED, "it has no server_list");
    for (size_t i = 0; i < json_array_size(servers); i++)
        if (!*text_at(json_array_get(servers, i), "server_id") ||
            !has_devices(json_array_get(servers, i)))
            return fail(why, ERROR_FAILED,
                        "server %zu needs a server_id and devices with a device_id, as strings", i);
    return true;
}

static bool names_this_host(const json_t *server)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, HOST_NAME_MAX);
    return !strcmp(text_at(server, "server_id"), name) ||
           wire_is_own_address(text_at(server, "server_id")) ||
           wire_is_own_address(text_at(server, "host_ip")) ||
           wire_is_own_address(text_at(server, "container_ip"));
}

/* The better the sign, the higher. An SDID is unique only within a physical SuperPoD. */
static int likeness(const json_t *server, const struct identity *npu, const char *address)
{
    const json_t *devices = json_object_get(server, "device");
    for (size_t i = 0; i < json_array_size(devices); i++) {
        const json_t *device = json_array_get(devices, i);
        if (is_number(text_at(device, "device_id"), npu->physical))
            return 4 * (*address && !strcmp(text_at(device, "device_ip"), address)) +
                   2 * names_this_host(server) +
                   (npu->superpod != NO_SUPERPOD &&
                    is_number(text_at(device, "super_device_id"), npu->sdid));
    }
    return 0;
}

/* NULL unless one server is more like ours than all others. */
static const char *find_server(const json_t *table, const struct identity *npu, const char *address)
{
    const json_t *servers = json_object_get(table, "server_list");
    const char *found = NULL;
    int best = 0;
    for (size_t i = 0; i < json_array_size(servers); i++) {
        int score = likeness(json_array_get(servers, i), npu, address);
        if (score >= best)
            found = score > best ? text_at(json_array_get(servers, i), "server_id") : NULL;
        best = score > best ? score : best;
    }
    return found;
}

static bool find_superpod(const json_t *table, const char *server, char out[SUPERPOD_NAME_BYTES],
                          struct error *why)
{
    if (!server)
        return fail(why, ERROR_FAILED,
                    "no one server in it has this NPU, by device_ip, host or super_device_id");
    const json_t *pods = json_object_get(table, "super_pod_list");
    int listings = 0;
    *out = '\0';
    for (size_t i = 0; i < json_array_size(pods); i++) {
        const json_t *pod = json_array_get(pods, i), *members = json_object_get(pod, "server_list");
        for (size_t k = 0; k < json_array_size(members); k++)
            if (!strcmp(text_at(json_array_get(members, k), "server_id"), server)) {
                snprintf(out, SUPERPOD_NAME_BYTES, "%s", text_at(pod, "super_pod_id"));
                listings++;
            }
    }
    return !pods || (listings == 1 && *out) ||
           fail(why, ERROR_FAILED, "super_pod_list must give server %s one super_pod_id", server);
}

static json_t *load(const char *path, struct error *why)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        fail(why, ERROR_FAILED, "%s", strerror(errno));
        return NULL;
    }
    /* Some editors start a file with a byte order mark. */
    int first = getc(file);
    if (first != 0xef || getc(file) != 0xbb || getc(file) != 0xbf)
        ungetc(first, file);
    json_error_t problem;
    json_t *table = json_loadf(file, 0, &problem);
    fclose(file);
    if (!table)
        fail(why, ERROR_FAILED, "line %d is not JSON: %s", problem.line, problem.text);
    return table;
}

bool rank_table_find(const char *path, const struct identity *npu, const char *address,
                     char out[SUPERPOD_NAME_BYTES], struct error *error)
{
    enum { SHOWN = 80 }; /* of the path, so that the cause fits */
    struct error why;
    json_t *table = load(path, &why);
    bool found = table && is_well_formed(table, &why) &&
                 find_superpod(table, find_server(table, npu, address), out, &why);
    json_decref(table);
    size_t cut = strlen(path) > SHOWN ? strlen(path) - SHOWN : 0;
    return found ||
           fail(error, ERROR_FAILED, "rank table %s%s: %s; give this job's table, or --sp-block",
                cut ? "..." : "", path + cut, why.text);
}
