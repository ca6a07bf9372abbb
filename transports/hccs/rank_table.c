#include "transports/hccs/rank_table.h"

#include <errno.h>
#include <jansson.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "transports/hccs/wire.h"

/* HCCL takes every scalar as a string, and so do we. Optional ones are empty where missing. */
struct server {
    const char *id, *host_ip, *container_ip;
    json_t *devices;
};

struct entry {
    const char *id, *ip, *sdid;
};

static bool read_server(json_t *server, struct server *out)
{
    *out = (struct server){"", "", "", nullptr};
    return !json_unpack(server, "{ss s?s s?s so}", "server_id", &out->id, "host_ip", &out->host_ip,
                        "container_ip", &out->container_ip, "device", &out->devices) &&
           *out->id && json_array_size(out->devices);
}

static bool read_entry(json_t *device, struct entry *out)
{
    *out = (struct entry){"", "", ""};
    return !json_unpack(device, "{ss s?s s?s}", "device_id", &out->id, "device_ip", &out->ip,
                        "super_device_id", &out->sdid) &&
           *out->id;
}

/* `seen` is a set. */
static bool is_new(json_t *seen, const char *id)
{
    return !json_object_get(seen, id) && !json_object_set_new(seen, id, json_true());
}

static bool check_servers(json_t *servers, bool needs_sdids, json_t *seen, struct error *why)
{
    for (size_t i = 0; i < json_array_size(servers); i++) {
        struct server server;
        struct entry entry;
        bool whole = read_server(json_array_get(servers, i), &server);
        for (size_t k = 0; whole && k < json_array_size(server.devices); k++) {
            whole = read_entry(json_array_get(server.devices, k), &entry);
            if (whole && needs_sdids && !*entry.sdid)
                return fail(why, ERROR_FAILED,
                            "with super_pod_list, device %s of server %s needs a super_device_id",
                            entry.id, server.id);
        }
        if (!whole)
            return fail(why, ERROR_FAILED,
                        "server %zu needs a server_id and devices with a device_id, and every "
                        "value in quotes",
                        i);
        if (!is_new(seen, server.id))
            return fail(why, ERROR_FAILED, "two servers have the server_id %s", server.id);
    }
    return json_array_size(servers) || fail(why, ERROR_FAILED, "it has no server_list");
}

static bool is_number(const char *text, unsigned long long number)
{
    char *end;
    return strtoull(text, &end, 10) == number && end != text && !*end;
}

static bool names_this_host(const struct server *server)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, HOST_NAME_MAX);
    return !strcmp(server->id, name) || wire_is_own_address(server->id) ||
           wire_is_own_address(server->host_ip) || wire_is_own_address(server->container_ip);
}

/* The better the sign, the higher. An SDID is unique only within a physical SuperPoD. */
static int likeness(const struct server *server, const struct identity *npu, const char *address)
{
    struct entry entry;
    for (size_t i = 0; read_entry(json_array_get(server->devices, i), &entry); i++)
        if (is_number(entry.id, npu->physical))
            return 4 * (*address && !strcmp(entry.ip, address)) + 2 * names_this_host(server) +
                   is_number(entry.sdid, npu->sdid);
    return 0;
}

/* NULL unless one server is more like ours than all others. */
static const char *find_server(json_t *servers, const struct identity *npu, const char *address)
{
    const char *found = nullptr;
    struct server server;
    int best = 0;
    for (size_t i = 0; read_server(json_array_get(servers, i), &server); i++) {
        int score = likeness(&server, npu, address);
        if (score >= best)
            found = score > best ? server.id : nullptr;
        best = score > best ? score : best;
    }
    return found;
}

static bool find_superpod(json_t *pods, const char *server, json_t *seen,
                          char out[SUPERPOD_NAME_BYTES], struct error *why)
{
    if (!server)
        return fail(why, ERROR_FAILED,
                    "no one server in it has this NPU, by device_ip, host or super_device_id");
    int listings = 0;
    for (size_t i = 0; i < json_array_size(pods); i++) {
        const char *id = "", *member;
        json_t *members = nullptr;
        json_unpack(json_array_get(pods, i), "{ss so}", "super_pod_id", &id, "server_list",
                    &members);
        if (!*id || strlen(id) >= SUPERPOD_NAME_BYTES || !is_new(seen, id))
            return fail(why, ERROR_FAILED,
                        "SuperPoD %zu needs a short super_pod_id of its own, in quotes", i);
        for (size_t k = 0; k < json_array_size(members); k++)
            if (!json_unpack(json_array_get(members, k), "{ss}", "server_id", &member) &&
                !strcmp(member, server)) {
                snprintf(out, SUPERPOD_NAME_BYTES, "%s", id);
                listings++;
            }
    }
    return listings == 1 ||
           fail(why, ERROR_FAILED, "super_pod_list must give server %s one super_pod_id", server);
}

static bool follow(json_t *table, const struct identity *npu, const char *address,
                   char out[SUPERPOD_NAME_BYTES], struct error *why)
{
    const char *status = "", *version = "";
    json_t *servers = nullptr, *pods = nullptr;
    json_unpack(table, "{ss ss so s?o}", "status", &status, "version", &version, "server_list",
                &servers, "super_pod_list", &pods);
    if (strcmp(status, "completed") != 0)
        return fail(why, ERROR_FAILED, "its status is not \"completed\"");
    if (strcmp(version, "1.0") != 0 && strcmp(version, "1.2") != 0)
        return fail(why, ERROR_FAILED, "its version is not \"1.0\" or \"1.2\", in quotes");
    /* HCCL reads the list only then. Without it every server stands alone, whichever is ours. */
    bool has_pods = pods && !strcmp(version, "1.2") && npu->superpod != NO_SUPERPOD;
    json_t *server_ids = json_object(), *pod_ids = json_object();
    *out = '\0';
    bool good =
        check_servers(servers, has_pods, server_ids, why) &&
        (!has_pods || find_superpod(pods, find_server(servers, npu, address), pod_ids, out, why));
    json_decref(pod_ids);
    json_decref(server_ids);
    return good;
}

static json_t *parse(FILE *file, struct error *why)
{
    int first = getc(file);
    /* Some editors start a file with a byte order mark. */
    if (first != EOF && (first != 0xef || getc(file) != 0xbb || getc(file) != 0xbf) &&
        !ferror(file))
        ungetc(first, file);
    if (first == EOF || ferror(file)) {
        fail(why, ERROR_FAILED, "%s", ferror(file) ? strerror(errno) : "it is empty");
        return nullptr;
    }
    json_error_t problem;
    json_t *table = json_loadf(file, 0, &problem);
    if (!table && json_error_code(&problem) == json_error_invalid_utf8)
        fail(why, ERROR_FAILED, "line %d is not UTF-8, so save the file as that", problem.line);
    else if (!table)
        fail(why, ERROR_FAILED, "line %d is not JSON: %s", problem.line, problem.text);
    return table;
}

static json_t *load(const char *path, struct error *why)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        fail(why, ERROR_FAILED, "%s", strerror(errno));
        return nullptr;
    }
    json_t *table = parse(file, why);
    fclose(file);
    return table;
}

bool rank_table_find(const char *path, const struct identity *npu, const char *address,
                     char out[SUPERPOD_NAME_BYTES], struct error *error)
{
    enum { SHOWN = 50 }; /* of the path, so that the cause fits */
    struct error why;
    json_t *table = load(path, &why);
    bool found = table && follow(table, npu, address, out, &why);
    json_decref(table);
    size_t cut = strlen(path) > SHOWN ? strlen(path) - SHOWN : 0;
    return found ||
           fail(error, ERROR_FAILED, "rank table %s%s: %s; give this job's table, or --sp-block",
                cut ? "..." : "", path + cut, why.text);
}
