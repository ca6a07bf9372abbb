/* The lines are in the format of ucp_ep_config_lane_info_str(), in UCX's ucp_ep.c. */
#include "tests/unit/unit.h"

#include "transports/ucx/route.h"

#define LANE(name, roles) "#   lane[0]:  3:" name ".0 md[2]   -> md[2]/x/sysdev[255]" roles "\n"

static void assert_route(const char *info, bool device_memory, const char *path, const char *detail)
{
    struct route route = {0};
    ucx_read_route(info, device_memory, &route);
    assert_string_equal(route.path, path);
    assert_string_equal(route.detail, detail);
}

TEST(tcp_is_not_rdma)
{
    assert_route(LANE("tcp/eth0.100", " rma_bw#0 am am_bw#0"), false, "tcp", "tcp/eth0.100");
    assert_route(LANE("rc_mlx5/mlx5_0:1", " seg 8256 rma_bw#0 am") LANE("tcp/eth0", " keepalive"),
                 false, "rdma", "rc_mlx5/mlx5_0:1");
    assert_route(LANE("dc_mlx5/mlx5_0:1", " rma_bw#0 am") LANE("tcp/eth0", " rma_bw#1"), false,
                 "rdma+tcp", "dc_mlx5/mlx5_0:1 tcp/eth0");
}

TEST(every_nic_is_named)
{
    assert_route(LANE("tcp/eth10", " am") LANE("tcp/eth1", " rma_bw#0")
                     LANE("tcp/eth1", " am_bw#1"),
                 false, "tcp", "tcp/eth10 tcp/eth1");
}

TEST(staged_device_memory_says_so)
{
    assert_route(LANE("tcp/eth0", " am") LANE("cuda_copy/cuda", " rma_bw#0"), true, "tcp",
                 "tcp/eth0; through host memory, by UCX");
    assert_route(LANE("rc_mlx5/mlx5_0:1", " rma_bw#0 am"), true, "rdma",
                 "rc_mlx5/mlx5_0:1; UCX may stage it in host memory");
    assert_route(LANE("sysv/memory", " am") LANE("cuda_ipc/cuda", " rma_bw#0"), false, "shm",
                 "sysv/memory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tcp_is_not_rdma),
        cmocka_unit_test(every_nic_is_named),
        cmocka_unit_test(staged_device_memory_says_so),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
