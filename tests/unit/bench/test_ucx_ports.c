/* The files and their formats are those of the kernel's sysfs-class-net and sysfs-class-infiniband.
 */
#include "tests/unit/tree.h"

#include "transports/ucx/ports.h"

static struct inspection found;

static void inspect(const char *nics)
{
    memset(&found, 0, sizeof found);
    ports_inspect(".", nics, -1, &found);
}

static const struct fact *fact(const char *name)
{
    for (int i = 0; i < found.fact_count; i++)
        if (strcmp(found.facts[i].name, name) == 0)
            return &found.facts[i];
    return nullptr;
}

/* In Gb/s; 0 with no rating. */
static int limit(const char *path)
{
    for (const struct rating *at = found.ratings; at < found.ratings + found.rating_count; at++)
        if (strcmp(at->path, path) == 0 && at->floor == 0)
            return (int)(at->limit * 8 + 0.5);
    return 0;
}

static void add_interface(const char *folder, const char *megabits)
{
    tree_put(folder, "carrier", "1");
    tree_put(folder, "speed", megabits);
    tree_put(folder, "statistics/rx_crc_errors", "3");
}

static void add_pcie(const char *folder, const char *driver, const char *lanes)
{
    char link[PATH_MAX], target[PATH_MAX];
    tree_put(folder, "device/current_link_width", lanes);
    tree_put(driver, "bind", "");
    snprintf(link, sizeof link, "%s/device/driver", folder);
    assert_non_null(realpath(driver, target));
    assert_int_equal(symlink(target, link), 0);
}

static void add_nic(const char *folder, const char *megabits)
{
    add_interface(folder, megabits);
    add_pcie(folder, "mlx5_core", "16");
}

static void add_rdma(const char *folder, const char *type, const char *state)
{
    add_pcie(folder, "mlx5_core", "16");
    tree_put(folder, "node_type", type);
    tree_put(folder, "ports/1/state", state);
    tree_put(folder, "ports/1/rate", "400 Gb/sec (4X NDR)");
}

TEST(the_limit_is_the_sum_of_the_ports_that_may_be_used)
{
    add_interface("net/lo", "");
    add_nic("net/eth1", "25000");
    add_nic("net/eth10", "100000");
    add_nic("net/eth2", "-1");
    tree_put("net/eth2", "carrier", "0");
    inspect(nullptr);
    assert_int_equal(limit("tcp"), 125);
    assert_null(fact("nic"));
    assert_int_equal(fact("rdma_ports")->number, 0);
    assert_int_equal(fact("nic_crc_errors")->number, 9);
    assert_null(fact("nic_link_changes"));

    inspect("eth10");
    assert_int_equal(limit("tcp"), 100);
    assert_string_equal(found.ratings[0].basis, "eth10 at 100 Gb/s");
    assert_string_equal(fact("nic")->text, "eth10");
    assert_int_equal(fact("nic_crc_errors")->number, 3);
}

TEST(virtual_nics_have_no_rating)
{
    add_nic("net/eth0", "25000");
    add_interface("net/lo", "");
    add_interface("net/veth", "10000");
    add_interface("net/virtio", "10000");
    tree_put("net/virtio", "device/features", "");
    add_nic("net/vf", "100000");
    tree_put("net/vf", "device/physfn/vendor", "");
    add_interface("net/guest-vf", "100000");
    add_pcie("net/guest-vf", "iavf", "0");
    add_interface("net/emulated", "10000");
    add_pcie("net/emulated", "vmxnet3", "32");
    const char *choices[] = {nullptr, "lo",       "veth",     "virtio",
                             "vf",    "guest-vf", "emulated", "eth0,veth"};
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        inspect(choices[i]);
        assert_int_equal(found.rating_count, 0);
    }
    inspect("eth0");
    assert_int_equal(limit("tcp"), 25);
}

TEST(a_bond_has_the_rate_of_its_members_once)
{
    add_interface("net/bond0", "25000");
    tree_put("net/bond0", "bonding/mode", "active-backup 1");
    add_nic("net/eth0", "25000");
    add_nic("net/eth1", "25000");
    tree_put("net/eth0", "bonding_slave/state", "active");
    tree_put("net/eth1", "bonding_slave/state", "backup");
    assert_int_equal(symlink("../eth0", "net/bond0/lower_eth0"), 0);
    assert_int_equal(symlink("../eth1", "net/bond0/lower_eth1"), 0);
    inspect(nullptr);
    assert_int_equal(limit("tcp"), 50);
    assert_string_equal(fact("nic")->text, "bond0");
}

TEST(only_active_allowed_rdma_ports_count)
{
    add_nic("net/eth0", "25000");
    add_rdma("infiniband/mlx5_0", "1: CA", "4: ACTIVE");
    add_rdma("infiniband/mlx5_1", "1: CA", "1: DOWN");
    add_rdma("infiniband/mlx5_10", "1: CA", "4: ACTIVE");
    add_rdma("infiniband/irdma0", "4: RNIC", "4: ACTIVE");
    inspect(nullptr);
    assert_int_equal(fact("rdma_ports")->number, 2);
    assert_int_equal(limit("rdma"), 800);

    inspect("mlx5_1,mlx5_10:1");
    assert_string_equal(fact("nic")->text, "mlx5_10:1");
    inspect("mlx5_0");
    assert_int_equal(limit("rdma"), 400);
    assert_int_equal(limit("tcp"), 0);
    inspect("eth0");
    assert_int_equal(fact("rdma_ports")->number, 0);
}

TEST(nvswitch_management_ports_count_only_when_named)
{
    add_rdma("infiniband/mlx5_0", "1: CA", "4: ACTIVE");
    tree_put("infiniband/mlx5_0", "board_id", "NVD0000000079");
    add_rdma("infiniband/mlx5_1", "1: CA", "4: ACTIVE");
    tree_put("infiniband/mlx5_1", "device/max_link_width", "2");
    inspect(nullptr);
    assert_int_equal(fact("rdma_ports")->number, 0);
    inspect("mlx5_0,mlx5_1");
    assert_int_equal(fact("rdma_ports")->number, 2);
}

TEST(an_ethernet_port_has_its_interfaces_speed)
{
    add_rdma("infiniband/bnxt_re0", "1: CA", "4: ACTIVE");
    tree_put("infiniband/bnxt_re0/ports/1", "rate", "100 Gb/sec (4X EDR)");
    tree_put("infiniband/bnxt_re0/ports/1", "link_layer", "Ethernet");
    tree_put("infiniband/bnxt_re0/ports/1", "gid_attrs/ndevs/0", "eth2");
    inspect(nullptr);
    assert_int_equal(limit("rdma"), 100);
    add_nic("net/eth2", "200000");
    inspect(nullptr);
    assert_int_equal(limit("rdma"), 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TREE_TEST(the_limit_is_the_sum_of_the_ports_that_may_be_used),
        TREE_TEST(virtual_nics_have_no_rating),
        TREE_TEST(a_bond_has_the_rate_of_its_members_once),
        TREE_TEST(only_active_allowed_rdma_ports_count),
        TREE_TEST(nvswitch_management_ports_count_only_when_named),
        TREE_TEST(an_ethernet_port_has_its_interfaces_speed),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
