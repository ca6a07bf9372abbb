#include "report/host_match.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/host_name.h"
#include "report/json_fields.h"

enum { HOSTS_NAMED = 5 };

/* Objects, with keys in lower case. */
struct host_match {
    json_t *endpoints; /* by the run's host name */
    json_t *offers;    /* by its short form: the set of names in the file that have it too */
    json_t *settled;   /* by the file's name: the run's */
};

static char *short_form(const char *name)
{
    char *folded = fold_name(name);
    folded[short_host_length(folded)] = '\0';
    return folded;
}

struct host_match *host_match_new(const struct run *run)
{
    struct host_match *match = allocate(1, sizeof *match);
    *match = (struct host_match){json_object(), json_object(), json_object()};
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        const struct run_endpoint *endpoint = &run->endpoints[i];
        char *host =
            fold_name(text_or(endpoint->about, "hostname", endpoint->host ? endpoint->host : "?"));
        if (!json_object_get(match->endpoints, host)) {
            char *brief = short_form(host);
            json_object_set_new_nocheck(match->endpoints, host, json_array());
            json_object_set_new_nocheck(match->offers, brief, json_object());
            free(brief);
        }
        json_array_append_new(json_object_get(match->endpoints, host), json_integer(i));
        free(host);
    }
    return match;
}

void host_match_free(struct host_match *match)
{
    json_decref(match->endpoints);
    json_decref(match->offers);
    json_decref(match->settled);
    free(match);
}

void host_match_offer(const char *name, void *match)
{
    char *brief = short_form(name), *folded = fold_name(name);
    json_t *offers = json_object_get(((struct host_match *)match)->offers, brief);
    if (offers)
        json_object_set_new_nocheck(offers, folded, json_true());
    free(brief);
    free(folded);
}

/*
 * The file's name for a host, or NULL. Two different domains never match. `other` is a second
 * name that fits as well.
 */
static const char *choose_name(const struct host_match *match, const char *host, const char **other)
{
    char *brief = short_form(host);
    json_t *offers = json_object_get(match->offers, brief);
    void *chosen = json_object_iter_at(offers, host);
    *other = nullptr;
    if (!chosen && strcmp(brief, host) != 0) {
        chosen = json_object_iter_at(offers, brief);
    } else if (!chosen) {
        chosen = json_object_iter(offers);
        *other = json_object_iter_key(json_object_iter_next(offers, chosen));
    }
    free(brief);
    return json_object_iter_key(chosen);
}

bool host_match_settle(struct host_match *match, const char *path, char why[WHY_BYTES])
{
    char lacking[WHY_BYTES / 2] = "";
    size_t lacking_count = 0;
    const char *host, *other;
    json_t *endpoints;
    json_object_foreach(match->endpoints, host, endpoints)
    {
        const char *name = choose_name(match, host, &other);
        if (!name) {
            size_t used = strlen(lacking);
            if (lacking_count++ < HOSTS_NAMED)
                snprintf(lacking + used, sizeof lacking - used, "%s%s", used ? ", " : "", host);
            continue;
        }
        if (other)
            return explain(why, "%s: the run's host %s could be %s or %s; name it just %s there",
                           path, host, name, other, host);
        const char *rival = json_string_value(json_object_get(match->settled, name));
        if (rival)
            return explain(why, "%s: %s could be the run's host %s or %s; give their full names",
                           path, name, rival, host);
        json_object_set_new_nocheck(match->settled, name, json_string_nocheck(host));
    }
    return !lacking_count ||
           explain(why, "%s lacks %zu of the run's %zu hosts: %s%s; add %s, as hostname prints %s",
                   path, lacking_count, json_object_size(match->endpoints), lacking,
                   lacking_count > HOSTS_NAMED ? ", ..." : "", lacking_count > 1 ? "them" : "it",
                   lacking_count > 1 ? "them" : "it");
}

const json_t *host_match_endpoints(const struct host_match *match, const char *name)
{
    char *folded = fold_name(name);
    const char *host = json_string_value(json_object_get(match->settled, folded));
    free(folded);
    return json_object_get(match->endpoints, host);
}
