#include "tests/unit/tree.h"

#include <arpa/inet.h>

#include "transports/roce/path.h"
#include "transports/roce/pci.h"
#include "transports/roce/rating.h"

/* A table with a word for each index: an address, 1= before a RoCE v1 one, or - for a hole. */
static struct addresses routable(const char *table)
{
    struct addresses list = {0};
    char words[256], *rest = words;
    snprintf(words, sizeof words, "%s", table);
    for (uint32_t index = 0; rest; index++) {
        const char *word = strsep(&rest, " ");
        bool old = strncmp(word, "1=", 2) == 0;
        struct ibv_gid_entry entry = {
            .gid_index = index, .gid_type = old ? IBV_GID_TYPE_ROCE_V1 : IBV_GID_TYPE_ROCE_V2};
        if (inet_pton(AF_INET6, word + (old ? 2 : 0), entry.gid.raw) == 1 &&
            address_is_routable(&entry))
            addresses_add(&list, &entry);
    }
    return list;
}

static void assert_matched(const char *table_a, const char *table_b, int index_a, int index_b)
{
    struct addresses a = routable(table_a), b = routable(table_b);
    const struct address *from_a, *from_b;
    assert_true(addresses_match(&a, &b, &from_a, &from_b));
    assert_int_equal(from_a->index, index_a);
    assert_int_equal(from_b->index, index_b);
}

TEST(each_port_gives_its_own_routable_gid)
{
    assert_matched("1=fe80::1 fe80::1 1=::ffff:10.0.0.1 ::ffff:10.0.0.1",
                   "fe80::2 - - ::ffff:169.254.0.2 fd00::2 - ::ffff:10.7.0.2", 3, 6);
}

TEST(the_ends_share_a_family_and_if_they_can_a_subnet)
{
    assert_matched("::ffff:10.0.0.1 fd00::1", "fe80::2 - fd00::2", 1, 2);
    assert_matched("::ffff:192.168.0.1 ::ffff:10.0.0.1", "::ffff:10.0.0.2", 1, 0);
}

static struct site site_of(int host, int rail, const char *table)
{
    struct roce_card card = {.port_index = rail,
                             .use.rail = (signed char)rail,
                             .up = true,
                             .addresses = routable(table)};
    snprintf(card.nic, sizeof card.nic, "mlx5_%d:1", rail);
    snprintf(card.pci, sizeof card.pci, "0000:1b:00.%d", rail);
    struct site site = {.id = 2 * host + rail, .host = host};
    memcpy(site.card.data, &card, sizeof card);
    return site;
}

static struct path path;
static struct error why;

static enum path_answer ask(struct site src, struct site dst)
{
    path = (struct path){0};
    return roce_path(&src, &dst, SPAN_PEERS, &path, &why);
}

TEST(only_pairs_across_rails_are_optional)
{
    assert_int_equal(ask(site_of(0, 1, "fd00::1"), site_of(1, 1, "fd00::2")), PATH_FOUND);
    assert_string_equal(path.class_name, "roce");
    assert_false(path.optional);
    assert_int_equal(ask(site_of(0, 0, "fd00::1"), site_of(1, 1, "fd00::2")), PATH_FOUND);
    assert_string_equal(path.class_name, "roce-cross");
    assert_true(path.optional);
    assert_string_equal(path.resources[2].name, "mlx5_1:1");
    assert_string_equal(path.resources[3].name, "0000:1b:00");
}

TEST(a_rail_of_two_address_families_is_withheld)
{
    assert_int_equal(ask(site_of(0, 0, "fd00::1"), site_of(1, 0, "::ffff:10.0.0.2")),
                     PATH_WITHHELD);
    assert_contains(why.text, "only IPv4");
}

TEST(auto_takes_no_nic_loop_between_gpus)
{
    struct site a = site_of(0, 0, "fd00::1"), b = site_of(0, 1, "fd00::2");
    a.device.kind = b.device.kind = MEMORY_CUDA;
    assert_int_equal(ask(a, b), PATH_NONE);
}

/* Published: 392 Gb/s on a 400 Gb/s RoCE port, and about 12.5 GB/s through PCIe 3 x16. */
TEST(a_rating_is_that_of_the_port_or_of_its_slot)
{
    struct port_rates rates = {.link = "400 Gb/sec (4X NDR)", .mtu = 4096, .pcie = 63};
    struct rating rating;
    assert_true(rating_of_port(&rates, &rating));
    assert_float_equal(rating.expected, 392.0 / 8, 0.1);
    assert_float_equal(rating.limit, 50, 0);
    rates.pcie = 15.75;
    assert_true(rating_of_port(&rates, &rating));
    assert_float_equal(rating.expected, 12.5, 0.2);
    assert_contains(rating.basis, "PCIe");
    rates.through_cpu = true;
    assert_true(rating_of_port(&rates, &rating));
    assert_float_equal(rating.floor, 0, 0);
}

static void put_link(const char *folder, const char *now, const char *most)
{
    tree_put(folder, "current_link_speed", now);
    tree_put(folder, "max_link_speed", most);
    tree_put(folder, "current_link_width", "16");
}

/* Sixteen lanes carry 15.75, 31.5 and 63 GB/s in generations 3, 4 and 5. */
TEST(a_gpus_data_takes_its_own_link_and_not_the_switchs)
{
#define SWITCH "pci0000:00/0000:00:01.0/0000:01:00.0"
    static const char nic[] = SWITCH "/0000:02:01.0/0000:04:00.0";
    static const char gpu[] = SWITCH "/0000:02:00.0/0000:03:00.0";
    put_link(SWITCH, "8.0 GT/s PCIe", "8.0 GT/s PCIe");
    put_link(SWITCH "/0000:02:00.0", "2.5 GT/s PCIe", "32.0 GT/s PCIe");
    put_link(gpu, "2.5 GT/s PCIe", "16.0 GT/s PCIe");
    put_link(nic, "32.0 GT/s PCIe", "32.0 GT/s PCIe");
    assert_float_equal(sysfs_pcie_rate(nic, gpu), 31.5, 0.05);
    assert_float_equal(sysfs_pcie_rate(nic, nullptr), 15.75, 0.05);
    put_link(gpu, "2.5 GT/s PCIe", "32.0 GT/s PCIe");
    assert_float_equal(sysfs_pcie_rate(nic, gpu), 63, 0.05);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_port_gives_its_own_routable_gid),
        cmocka_unit_test(the_ends_share_a_family_and_if_they_can_a_subnet),
        cmocka_unit_test(only_pairs_across_rails_are_optional),
        cmocka_unit_test(a_rail_of_two_address_families_is_withheld),
        cmocka_unit_test(auto_takes_no_nic_loop_between_gpus),
        cmocka_unit_test(a_rating_is_that_of_the_port_or_of_its_slot),
        TREE_TEST(a_gpus_data_takes_its_own_link_and_not_the_switchs),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
