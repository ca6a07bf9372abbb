#include "report/export/hosts.h"

json_t *export_host_lists(const struct run *run)
{
    static const char *const lists[] = {"good", "drain"};
    json_t *hosts = json_object();
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        json_t *name = run_text(run->endpoints[i].host);
        json_object_set_new(hosts, json_string_value(name), json_string("neither"));
        json_decref(name);
    }
    for (size_t list = 0; list < sizeof lists / sizeof *lists; list++) {
        const json_t *names = json_object_get(json_object_get(run->verdict, "hosts"), lists[list]);
        for (size_t i = 0; i < json_array_size(names); i++)
            json_object_set_new(hosts, json_string_value(json_array_get(names, i)),
                                json_string(lists[list]));
    }
    return hosts;
}
