#include "report/down_ports.h"

#include <string.h>

#include "report/alloc.h"
#include "report/criteria.h"
#include "report/json_fields.h"
#include "report/json_nest.h"

static bool is_cabled(const struct run *run, uint32_t endpoint, const json_t *nic)
{
    const json_t *all = json_object_get(criteria_get(run, "topology"), "down_ports");
    const json_t *cabled = json_array_get(all, endpoint);
    for (size_t i = 0; i < json_array_size(cabled); i++)
        if (json_equal(json_array_get(cabled, i), nic))
            return true;
    return false;
}

/* {host: {nic: true}} */
static json_t *find_passed_over(const struct run *run)
{
    json_t *hosts = allocated(json_object());
    for (const struct run_endpoint *at = run->endpoints; at < run->endpoints + run->endpoint_count;
         at++) {
        const char *nic = text_at(at->about, "nic_passed_over");
        if (*nic && at->host)
            json_object_set(object_at(hosts, at->host), nic, json_true());
    }
    return hosts;
}

json_t *down_ports_of(const struct run *run)
{
    json_t *found = allocated(json_array()), *passed_over = find_passed_over(run);
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        const json_t *ports = json_object_get(run->endpoints[i].about, "down_ports");
        for (size_t k = 0; k < json_array_size(ports); k++) {
            const json_t *port = json_array_get(ports, k);
            const json_t *of_host = json_object_get(passed_over, run->endpoints[i].host);
            const char *nic = text_at(port, "nic"), *wanted = "";
            if (json_is_true(json_object_get(port, "named")))
                wanted = "--nic names it";
            else if (is_cabled(run, i, json_object_get(port, "nic")))
                wanted = "the cabling file lists it";
            else if (json_object_get(of_host, nic))
                wanted = "a GPU has no other NIC on its PCIe switch";
            json_array_append_new(
                found, json_pack("{si ss ss}", "endpoint", (int)i, "nic", nic, "wanted", wanted));
        }
    }
    json_decref(passed_over);
    return found;
}
