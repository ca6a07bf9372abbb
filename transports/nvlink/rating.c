#include "transports/nvlink/rating.h"

/*
 * Shares of the raw rate. Each floor lies below every published figure of healthy hardware, and
 * above half of the best.
 */
struct shares {
    const char *engine;
    double expected, floor;
};

enum { ENGINES = 3 };
/* Published: 0.78 to 0.93 for copy engines, and 0.72 to 0.82 for SMs, whose packets are shorter. */
static const struct shares NVLINK[ENGINES] = {
    {"ce", 0.82, 0.6}, {"sm", 0.75, 0.6}, {"tma", 0, 0} /* ours has not run on hardware */};
/* Over PCIe or C2C: 0.6 to 0.92, and 0.52 to 0.9. */
static const struct shares HOST_BY_CE = {"ce", 0.85, 0.55}, HOST_BY_SM = {"sm", 0.75, 0.47};
/* 0.82 to 0.88. */
static const struct shares LOCAL = {"", 0.82, 0.5};
static const struct shares LIMIT_ONLY = {"", 0, 0};

/* Beside a message this long, the few microseconds that start one cannot sink it to a floor. */
static const double LEAST_SECONDS = 64e-6;
enum { LEAST_BYTES = 4 << 20 }; /* gives every SM a share */

/* `raw` is 0 where it is not known. */
static struct rating rating_of(const char *path, const struct shares *shares, double raw,
                               const char *basis)
{
    struct rating rating = {
        .limit = raw, .expected = raw * shares->expected, .floor = raw * shares->floor};
    snprintf(rating.path, sizeof rating.path, "%s", path);
    snprintf(rating.engine, sizeof rating.engine, "%s", shares->engine);
    snprintf(rating.basis, sizeof rating.basis, "%s", basis);
    rating.least_bytes = rating.floor > 0 ? LEAST_BYTES : 0;
    while (rating.floor > 0 && (double)rating.least_bytes < raw * 1e9 * LEAST_SECONDS)
        rating.least_bytes *= 2;
    return rating;
}

static void add(const struct wiring *wiring, struct rating rating, struct inspection *out)
{
    if (wiring->time_shared)
        rating.expected = rating.floor = 0;
    if (rating.limit > 0)
        inspection_rate(out, &rating);
}

/* An SM of 64 cores or more reads at most 64 bytes of L2 in a cycle. */
static double cache_rate(const struct wiring *wiring)
{
    return (double)wiring->cores * wiring->sm_mhz / 1000;
}

/* Without a switch, a peer gets only the links that lead to it. */
static void rate_nvlink(const struct wiring *wiring, struct inspection *out)
{
    int links = wiring->most_to_peer ? wiring->most_to_peer : wiring->active_links;
    bool same_to_all = wiring->switched || wiring->fewest_to_peer == links;
    double raw = links * wiring->link_rate;
    char basis[64];
    snprintf(basis, sizeof basis, "%s%d NVLink%s of %g GB/s%s", same_to_all ? "" : "at most ",
             links, links == 1 ? "" : "s", wiring->link_rate, wiring->switched ? "" : " to a peer");
    if (!same_to_all)
        add(wiring, rating_of("nvlink", &LIMIT_ONLY, raw, basis), out);
    for (int i = 0; i < ENGINES && same_to_all; i++)
        add(wiring, rating_of("nvlink", &NVLINK[i], raw, basis), out);
    for (int i = 0; i < ENGINES && wiring->switched; i++)
        add(wiring, rating_of("mnnvl", &NVLINK[i], raw, basis), out);
}

/* The GPU's own link to its host. */
static struct rating host_link(const struct wiring *wiring, const char *path)
{
    char basis[64];
    if (wiring->c2c_links)
        snprintf(basis, sizeof basis, "%d C2C links of %g GB/s", wiring->c2c_links,
                 wiring->c2c_rate / wiring->c2c_links);
    else
        snprintf(basis, sizeof basis, "PCIe %u x%u", wiring->pcie.generation, wiring->pcie.width);
    return rating_of(path, &LIMIT_ONLY,
                     wiring->c2c_links ? wiring->c2c_rate : pcie_rate(wiring->pcie), basis);
}

static struct rating rate_host(const struct wiring *wiring, const struct shares *shares)
{
    struct rating link = host_link(wiring, "host");
    double way = wiring->c2c_links ? link.limit : pcie_rate(wiring->host_way);
    struct rating rating = rating_of("host", shares, way, link.basis);
    rating.limit = link.limit;
    if (way > 0 && way < link.limit)
        snprintf(rating.basis, sizeof rating.basis, "%.32s, behind PCIe %u x%u", link.basis,
                 wiring->host_way.generation, wiring->host_way.width);
    return rating;
}

/* For a path that NVML does not name. */
static struct rating either_link(const struct wiring *wiring)
{
    struct rating rating = host_link(wiring, "p2p");
    double nvlink = wiring->active_links * wiring->link_rate;
    return nvlink < rating.limit ? rating
                                 : rating_of("p2p", &LIMIT_ONLY, nvlink, "all its NVLinks");
}

/* Bridges and CPUs differ too much in how they pass data between devices to set a floor. */
static void rate_other_peers(const struct wiring *wiring, struct inspection *out)
{
    add(wiring, host_link(wiring, "pcie"), out);
    if (wiring->link_rate > 0 || (wiring->links && !wiring->active_links))
        add(wiring, either_link(wiring), out);
}

/* The bus moves data twice in a cycle, and a copy crosses it twice. */
static struct rating rate_local(const struct wiring *wiring)
{
    char basis[64];
    snprintf(basis, sizeof basis, "memory of %u bits at %u MHz", wiring->memory_bus_bits,
             wiring->memory_mhz);
    double raw = (double)wiring->memory_mhz * wiring->memory_bus_bits / 8 / 1000;
    struct rating rating = rating_of("local", &LOCAL, raw, basis);
    rating.limit = raw > 0 ? cache_rate(wiring) : 0;
    return rating;
}

void rate_paths(const struct wiring *wiring, struct inspection *out)
{
    rate_nvlink(wiring, out);
    rate_other_peers(wiring, out);
    add(wiring, rate_host(wiring, &HOST_BY_CE), out);
    /* SMs reach host memory through L2, which a small buffer never leaves. */
    struct rating by_sm = rate_host(wiring, &HOST_BY_SM);
    by_sm.limit = by_sm.floor > 0 ? cache_rate(wiring) : 0;
    add(wiring, by_sm, out);
    add(wiring, rating_of("host", &(struct shares){"tma", 0, 0}, by_sm.limit, by_sm.basis), out);
    add(wiring, rate_local(wiring), out);
}
