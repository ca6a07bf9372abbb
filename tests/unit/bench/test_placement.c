#include "tests/unit/unit.h"

#include "bench/placement.h"

struct rank {
    const char *name, *boot_id;
    uint64_t network;
    const char *visible; /* a digit for each GPU, in this rank's order */
    /* Two letters a port: its PCI bus, then + (400 Gb/s), s (100 Gb/s) or - (down). */
    const char *ports;
};

static struct error error;

/* The kernel numbers devices in the order that it finds them. */
static void add_ports(const char *ports, struct port_list *list)
{
    for (; *ports; ports += 2) {
        struct rdma_port *port = &list->ports[list->count];
        *port = (struct rdma_port){
            .guid = 1, .up = ports[1] != '-', .gbit = ports[1] == 's' ? 100 : 400};
        snprintf(port->name, sizeof port->name, "nic%d:1", list->count++);
        snprintf(port->pci, sizeof port->pci, "0000:0%c:00.0", ports[0]);
    }
}

/* Each endpoint as RANK:HOST:DEVICE/ORDINAL, a port as RANK:HOST:PORT@RAIL.TIER, or the error. */
static const char *place(const struct rank *ranks, int count, bool share)
{
    static struct survey surveys[8];
    static char text[512];
    struct survey *pointers[8];
    for (int i = 0; i < count; i++) {
        struct survey *survey = pointers[i] = memset(&surveys[i], 0, sizeof surveys[i]);
        snprintf(survey->host.name, sizeof survey->host.name, "%s", ranks[i].name);
        snprintf(survey->host.boot_id, sizeof survey->host.boot_id, "%s", ranks[i].boot_id);
        survey->host.network = ranks[i].network;
        survey->no_devices.kind = ERROR_UNSUPPORTED;
        add_ports(ranks[i].ports, &survey->host.ports);
        for (const char *gpu = ranks[i].visible; *gpu; gpu++) {
            struct device *device = &survey->devices[survey->device_count];
            *device = (struct device){.kind = MEMORY_CUDA, .ordinal = survey->device_count++};
            snprintf(device->name, sizeof device->name, "gpu%c", *gpu);
            snprintf(device->uuid, sizeof device->uuid, "GPU-%s-%c", ranks[i].boot_id, *gpu);
        }
    }
    struct placement placement;
    bool placed = placement_build(pointers, count, share, &placement, &error);
    for (int i = 0, used = 0; placed && i < placement.endpoint_count; i++) {
        const struct endpoint *at = &placement.endpoints[i];
        const struct port_use *use = &at->device.port_plan.uses[at->device.ordinal];
        used += sprintf(text + used, "%s%d:%s:%s", i ? " " : "", at->rank,
                        placement.hosts[at->host].name, at->device.name);
        used += at->device.is_port ? sprintf(text + used, "@%d.%d", use->rail, use->tier)
                                   : sprintf(text + used, "/%d", at->device.ordinal);
    }
    placement_free(&placement);
    return placed ? text : error.text;
}

TEST(devices_are_dealt_in_blocks_and_listed_in_rank_order)
{
    const struct rank ranks[] = {
        {"a", "A", 1, "0123", ""}, {"b", "B", 1, "01", ""}, {"a", "A", 1, "3210", ""}};
    assert_string_equal(place(ranks, 3, false),
                        "0:a:gpu0/0 0:a:gpu1/1 1:b:gpu0/0 1:b:gpu1/1 2:a:gpu2/1 2:a:gpu3/0");
}

TEST(a_rank_gets_only_what_it_sees)
{
    const struct rank ranks[] = {{"a", "A", 1, "01", ""}, {"a", "A", 1, "0", ""}};
    assert_string_equal(place(ranks, 2, false), "0:a:gpu1/1 1:a:gpu0/0");
}

TEST(hosts_of_one_name_are_told_apart)
{
    const struct rank ranks[] = {
        {"n", "A", 1, "", ""}, {"n", "B", 1, "", ""}, {"n", "A", 2, "", ""}, {"n", "A", 1, "", ""}};
    assert_string_equal(place(ranks, 4, false), "0:n:mem0/0 1:n#2:mem0/0 2:n#3:mem0/0 3:n:mem1/1");
}

TEST(sharing_a_device_must_be_asked_for)
{
    const struct rank ranks[] = {{"a", "A", 1, "0", ""}, {"a", "A", 1, "0", ""}};
    assert_contains(place(ranks, 2, false), "a has 2 ranks but 1 visible device;");
    assert_string_equal(place(ranks, 2, true), "0:a:gpu0/0 1:a:gpu0/0");

    const struct rank containers[] = {{"a", "A", 1, "0", ""}, {"b", "A", 2, "0", ""}};
    assert_contains(place(containers, 2, false), "a and b both have GPU-A-0");
}

TEST(a_host_that_lacks_a_device_idles_its_spare_rank)
{
    const struct rank ranks[] = {{"a", "A", 1, "0", ""},
                                 {"a", "A", 1, "0", ""},
                                 {"b", "B", 1, "01", ""},
                                 {"b", "B", 1, "01", ""},
                                 {"a", "A", 1, "0", ""}};
    assert_string_equal(place(ranks, 4, false), "0:a:gpu0/0 2:b:gpu0/0 3:b:gpu1/1");
    assert_contains(place(ranks, 5, false), "a has 3 ranks but 1 visible device;");

    const struct rank bound[] = {{"a", "A", 1, "", ""},
                                 {"a", "A", 1, "1", ""},
                                 {"b", "B", 1, "0", ""},
                                 {"b", "B", 1, "1", ""}};
    assert_string_equal(place(bound, 4, false), "1:a:gpu1/0 2:b:gpu0/0 3:b:gpu1/0");
}

TEST(several_ports_are_endpoints_unless_there_is_a_gpu)
{
    const struct rank ranks[] = {{"a", "A", 1, "", "1+2+"}, {"b", "B", 1, "0", "1+2+"}};
    assert_string_equal(place(ranks, 2, false), "0:a:nic0:1@0.0 0:a:nic1:1@1.0 1:b:gpu0/0");
}

TEST(a_port_that_is_down_everywhere_is_unused)
{
    const struct rank ranks[] = {{"a", "A", 1, "", "1-2+"}, {"b", "B", 1, "", "1-2+"}};
    assert_string_equal(place(ranks, 2, false), "0:a:mem0/0 1:b:mem0/0");
}

TEST(a_dead_port_of_a_live_rail_stays)
{
    const struct rank ranks[] = {{"a", "A", 1, "", "1-2+3-"}, {"b", "B", 1, "", "4+5+6-"}};
    assert_string_equal(place(ranks, 2, false),
                        "0:a:nic0:1@0.0 0:a:nic1:1@1.0 1:b:nic0:1@0.0 1:b:nic1:1@1.0");
}

TEST(a_lost_nic_does_not_shift_the_rails)
{
    const struct rank ranks[] = {{"a", "A", 1, "", "2+3+"}, {"b", "B", 1, "", "1+2+3+"}};
    assert_string_equal(
        place(ranks, 2, false),
        "0:a:nic0:1@1.0 0:a:nic1:1@2.0 1:b:nic0:1@0.0 1:b:nic1:1@1.0 1:b:nic2:1@2.0");
}

TEST(a_slow_rail_has_a_tier_and_one_slow_port_has_not)
{
    const struct rank ranks[] = {{"a", "A", 1, "", "1s2s"}, {"b", "B", 1, "", "1+2s"}};
    assert_string_equal(place(ranks, 2, false),
                        "0:a:nic0:1@0.0 0:a:nic1:1@1.1 1:b:nic0:1@0.0 1:b:nic1:1@1.1");
}

TEST(spare_ranks_get_no_port)
{
    const struct rank ranks[] = {{"a", "A", 1, "", "1+2+"},
                                 {"a", "A", 1, "", "1+2+"},
                                 {"a", "A", 1, "", "1+2+"},
                                 {"b", "B", 1, "", "1+"}};
    assert_string_equal(place(ranks, 4, false), "0:a:nic0:1@0.0 1:a:nic1:1@1.0 3:b:mem0/0");
}

TEST(many_ranks_of_a_lone_host_measure_its_memory)
{
    const struct rank ranks[] = {
        {"a", "A", 1, "", "1+2+"}, {"a", "A", 1, "", "1+2+"}, {"a", "A", 1, "", "1+2+"}};
    assert_string_equal(place(ranks, 3, false), "0:a:mem0/0 1:a:mem1/1 2:a:mem2/2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(devices_are_dealt_in_blocks_and_listed_in_rank_order),
        cmocka_unit_test(a_rank_gets_only_what_it_sees),
        cmocka_unit_test(hosts_of_one_name_are_told_apart),
        cmocka_unit_test(sharing_a_device_must_be_asked_for),
        cmocka_unit_test(a_host_that_lacks_a_device_idles_its_spare_rank),
        cmocka_unit_test(several_ports_are_endpoints_unless_there_is_a_gpu),
        cmocka_unit_test(a_port_that_is_down_everywhere_is_unused),
        cmocka_unit_test(a_dead_port_of_a_live_rail_stays),
        cmocka_unit_test(a_lost_nic_does_not_shift_the_rails),
        cmocka_unit_test(a_slow_rail_has_a_tier_and_one_slow_port_has_not),
        cmocka_unit_test(spare_ranks_get_no_port),
        cmocka_unit_test(many_ranks_of_a_lone_host_measure_its_memory),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
