/* The ratings against published figures of healthy hardware, most of them from nvbandwidth. */
#include "tests/unit/tree.h"

#include "transports/nvlink/rating.h"

#define SWITCHED(count, rate) .active_links = (count), .link_rate = (rate), .switched = true
#define PCIE(generation, width) .pcie = {generation, width}, .host_way = {generation, width}
#define C2C(count) .c2c_links = (count), .c2c_rate = (count) * 44.712
#define CHIP(count, mhz, bits)                                                                     \
    .cores = (count), .sm_mhz = 1400, .memory_mhz = (mhz), .memory_bus_bits = (bits)

static const struct wiring A100 = {SWITCHED(12, 25), PCIE(4, 16), CHIP(6912, 1593, 5120)};
static const struct wiring H100 = {SWITCHED(18, 26.562), PCIE(5, 16), CHIP(16896, 2619, 5120)};
static const struct wiring H800 = {SWITCHED(8, 26.562), PCIE(5, 16), CHIP(16896, 2619, 5120)};
static const struct wiring H100_BRIDGED = {
    .active_links = 12, .link_rate = 26.562, .fewest_to_peer = 12, .most_to_peer = 12};
static const struct wiring GH200 = {C2C(10), CHIP(16896, 2619, 6144)};
static const struct wiring GB200 = {SWITCHED(18, 53.125), C2C(5), CHIP(19456, 3996, 7936)};
static const struct wiring RTX_3050 = {PCIE(4, 8), CHIP(2048, 6001, 128)};

/* Zeroed if there is none. */
static struct rating rating(const struct wiring *wiring, const char *path, const char *engine)
{
    struct inspection out = {0};
    rate_paths(wiring, &out);
    for (const struct rating *at = out.ratings; at < out.ratings + out.rating_count; at++)
        if (strcmp(at->path, path) == 0 && (!*at->engine || strcmp(at->engine, engine) == 0))
            return *at;
    return (struct rating){0};
}

TEST(healthy_figures_pass_and_half_of_them_fails)
{
    static const struct {
        const struct wiring *wiring;
        const char *path, *engine;
        double worst, best;
    } published[] = {
        {&A100, "nvlink", "ce", 235, 238},
        {&A100, "host", "ce", 21, 25},
        {&A100, "host", "sm", 16.5, 25},
        {&H100, "nvlink", "ce", 370.26, 397.5},
        {&H100, "host", "ce", 48, 57},
        {&H800, "host", "sm", 34.98, 52.82},
        {&H800, "nvlink", "ce", 171.88, 176.11},
        {&H800, "nvlink", "sm", 165.31, 167.63},
        {&H100_BRIDGED, "nvlink", "ce", 257, 257},
        {&GH200, "host", "ce", 269.33, 412.11},
        {&GH200, "host", "sm", 351.93, 372.33},
        {&GB200, "mnnvl", "ce", 797.73, 821},
        {&GB200, "nvlink", "ce", 768, 775},
        {&GB200, "nvlink", "sm", 717, 786},
        {&GB200, "host", "ce", 193, 201},
        {&GB200, "host", "sm", 193, 201},
        {&GB200, "local", "ce", 3273, 3274},
        {&RTX_3050, "host", "ce", 12.98, 13.17},
        {&RTX_3050, "host", "sm", 8.76, 9.95},
        {&RTX_3050, "local", "ce", 84.33, 84.33},
    };
    for (size_t i = 0; i < sizeof published / sizeof *published; i++) {
        struct rating given = rating(published[i].wiring, published[i].path, published[i].engine);
        double worst = published[i].worst, best = published[i].best;
        if (given.floor > worst * 0.95 || given.floor < best / 2 || given.limit < best)
            fail_msg("row %zu: floor %g and limit %g, from %s", i, given.floor, given.limit,
                     given.basis);
    }
    /* Once reported as a pass. */
    assert_true(rating(&GB200, "mnnvl", "ce").limit < 3232);
}

TEST(direct_links_are_shared_among_peers)
{
    struct wiring wiring = {
        .active_links = 12, .link_rate = 25, .fewest_to_peer = 4, .most_to_peer = 4};
    assert_int_equal(rating(&wiring, "nvlink", "sm").limit, 100);
    assert_in_range(rating(&wiring, "nvlink", "sm").floor, 37, 71); /* NCCL gets 72 there */
    assert_int_equal(rating(&wiring, "mnnvl", "sm").limit, 0);

    wiring.fewest_to_peer = 2;
    assert_int_equal(rating(&wiring, "nvlink", "sm").limit, 100);
    assert_int_equal(rating(&wiring, "nvlink", "sm").floor, 0);

    wiring.fewest_to_peer = wiring.most_to_peer = 0; /* NVML did not say where they lead */
    assert_int_equal(rating(&wiring, "nvlink", "sm").limit, 300);
    assert_int_equal(rating(&wiring, "nvlink", "sm").floor, 0);
}

TEST(what_is_not_known_sets_no_floor)
{
    struct inspection out = {0};
    rate_paths(&(struct wiring){0}, &out);
    assert_int_equal(out.rating_count, 0);

    struct wiring wiring = H100;
    wiring.host_way = (struct pcie_link){0};
    assert_int_equal(rating(&wiring, "host", "ce").limit, 63);
    assert_int_equal(rating(&wiring, "host", "ce").floor, 0);
    assert_int_equal(rating(&H100, "pcie", "ce").floor, 0);
    wiring.time_shared = true;
    assert_int_equal(rating(&wiring, "nvlink", "ce").floor, 0);
}

TEST(a_narrow_bridge_lowers_the_floor_and_not_the_limit)
{
    tree_put("root", "max_link_speed", "16.0 GT/s PCIe");
    tree_put("root", "max_link_width", "16");
    tree_put("root/switch", "max_link_speed", "Unknown");
    tree_put("root/switch", "max_link_width", "8");
    tree_put("root/switch/port", "max_link_speed", "32.0 GT/s PCIe");
    tree_put("root/switch/port", "max_link_width", "16");
    tree_put("root/switch/port/gpu", "max_link_speed", "32.0 GT/s PCIe");
    struct wiring wiring = H100;
    wiring.host_way = wiring_narrowest("root/switch/port/gpu", wiring.pcie);
    struct rating given = rating(&wiring, "host", "ce");
    assert_string_equal(given.basis, "PCIe 5 x16, behind PCIe 4 x8");
    assert_int_equal(given.limit, 63);
    assert_in_range(given.floor, 7, 12);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(healthy_figures_pass_and_half_of_them_fails),
        cmocka_unit_test(direct_links_are_shared_among_peers),
        cmocka_unit_test(what_is_not_known_sets_no_floor),
        TREE_TEST(a_narrow_bridge_lowers_the_floor_and_not_the_limit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
