/* Judges rails that are down on every host. */
#include "report/down_ports.h"
#include "report/verdict/judge.h"

enum { MOST_NAMES = 8 };

/* "mlx5_1:1, mlx5_3:1", from the keys. */
static char *list_names(json_t *names)
{
    char *text = nullptr;
    size_t count = 0;
    for (void *at = json_object_iter(names); at && count < MOST_NAMES;
         at = json_object_iter_next(names, at), count++)
        append_text(&text, ", ", "%s", json_object_iter_key(at));
    if (count < json_object_size(names))
        append_text(&text, " ", "and %zu more", json_object_size(names) - count);
    return text;
}

/* Only a transport that was used, and may take a port, counts them. */
static bool uses_ports(const struct judge *judge)
{
    for (uint32_t i = 0; i < judge->run->endpoint_count; i++)
        if (json_object_get(judge->run->endpoints[i].about,
                            judge->parts.host_count > 1 ? "rdma_ports" : "rail"))
            return true;
    return false;
}

static void add_fault(struct judge *judge, const char *names, const char *wanted)
{
    findings_add(
        &judge->findings,
        (struct finding){
            .kind = KIND_UNREACHABLE,
            .fault = true,
            .cause = finding_cause(SCOPE_FABRIC, nullptr, 0),
            .message = format_text("A rail is down on every host, though %s: %s.", wanted, names),
            .next = "Check the rail's switch and its power, and on InfiniBand the subnet manager. "
                    "If the rail is meant to be down, name the other ports with --nic.",
        });
}

void judge_rails(struct judge *judge)
{
    if (!uses_ports(judge))
        return;
    json_t *ports = down_ports_of(judge->run), *names_by_reason = allocated(json_object());
    for (size_t i = 0; i < json_array_size(ports); i++) {
        const json_t *port = json_array_get(ports, i);
        const char *wanted = text_at(port, "wanted");
        if (!json_object_get(names_by_reason, wanted))
            json_object_set_new(names_by_reason, wanted, json_object());
        number_name(json_object_get(names_by_reason, wanted), text_at(port, "nic"));
    }
    for (void *at = json_object_iter(names_by_reason); at;
         at = json_object_iter_next(names_by_reason, at)) {
        char *names = list_names(json_object_iter_value(at));
        if (*json_object_iter_key(at))
            add_fault(judge, names, json_object_iter_key(at));
        else
            judge_skip(judge, copy_text(names),
                       "down on every host; a port that --nic or a cabling file names must be up");
        free(names);
    }
    json_decref(names_by_reason);
    json_decref(ports);
}
