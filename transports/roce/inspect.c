/* The port's settings, counters and rating. */
#include <arpa/inet.h>
#include <fnmatch.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "transports/rdma_sysfs.h"
#include "transports/roce/pci.h"
#include "transports/roce/rating.h"
#include "transports/roce/roce.h"

/* Files of the port's folder. A driver has only some of them. */
static const struct {
    const char *file;
    enum fact_kind kind;
} port_counters[] = {
    {"counters/symbol_error", FACT_ERRORS},
    {"counters/link_error_recovery", FACT_ERRORS},
    {"counters/link_downed", FACT_ERRORS},
    {"counters/port_rcv_errors", FACT_ERRORS},
    {"counters/local_link_integrity_errors", FACT_ERRORS},
    {"counters/port_xmit_discards", FACT_COUNTER},
    {"counters/port_xmit_wait", FACT_COUNTER},
    /* mlx5 */
    {"hw_counters/rx_icrc_encapsulated", FACT_ERRORS},
    {"hw_counters/local_ack_timeout_err", FACT_COUNTER},
    {"hw_counters/packet_seq_err", FACT_COUNTER},
    {"hw_counters/out_of_sequence", FACT_COUNTER},
    {"hw_counters/duplicate_request", FACT_COUNTER},
    {"hw_counters/roce_adp_retrans", FACT_COUNTER},
    {"hw_counters/np_ecn_marked_roce_packets", FACT_COUNTER},
    {"hw_counters/np_cnp_sent", FACT_COUNTER},
    {"hw_counters/rp_cnp_handled", FACT_COUNTER},
    /* Soft-RoCE */
    {"hw_counters/link_downed", FACT_ERRORS},
    {"hw_counters/completer_retry_err", FACT_COUNTER},
    {"hw_counters/retry_exceeded_err", FACT_COUNTER},
    {"hw_counters/out_of_seq_request", FACT_COUNTER},
};

/* Sums over the statistics of `ethtool -S`, which alone has the Ethernet port's own. */
static const struct {
    const char *name, *pattern;
    enum fact_kind kind;
} interface_counters[] = {
    {"rx_pause", "rx_@(global|prio[0-7])_pause", FACT_COUNTER},
    {"tx_pause", "tx_@(global|prio[0-7])_pause", FACT_COUNTER},
    {"rx_discards", "rx_discards_phy", FACT_COUNTER},
    {"rx_crc_errors", "rx_crc_errors_phy", FACT_ERRORS},
};

static void add_text(struct inspection *out, const char *name, const char *text)
{
    if (*text)
        inspection_add(out, name, FACT_TEXT, 0, text);
}

/* A negative number stands for one that is unknown. */
static void add_number(struct inspection *out, const char *name, enum fact_kind kind, double number)
{
    if (number >= 0)
        inspection_add(out, name, kind, number, nullptr);
}

static bool ask_ethtool(int socket_fd, const char *interface, void *command)
{
    struct ifreq request = {.ifr_data = command};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", interface);
    return ioctl(socket_fd, SIOCETHTOOL, &request) == 0;
}

static void sum_statistics(const struct ethtool_gstrings *names, const struct ethtool_stats *values,
                           struct inspection *out)
{
    for (size_t i = 0; i < sizeof interface_counters / sizeof *interface_counters; i++) {
        double sum = -1;
        for (size_t at = 0; at < names->len && at < values->n_stats; at++) {
            char name[ETH_GSTRING_LEN + 1] = "";
            memcpy(name, names->data + at * ETH_GSTRING_LEN, ETH_GSTRING_LEN);
            if (fnmatch(interface_counters[i].pattern, name, FNM_EXTMATCH) == 0)
                sum = (sum < 0 ? 0 : sum) + (double)values->data[at];
        }
        add_number(out, interface_counters[i].name, interface_counters[i].kind, sum);
    }
}

static void add_interface_counters(const char *interface, struct inspection *out)
{
    int socket_fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (socket_fd < 0)
        return;
    struct ethtool_drvinfo driver = {.cmd = ETHTOOL_GDRVINFO};
    /* The kernel writes as many as there are by then, so leave room for the list to grow. */
    size_t room = ask_ethtool(socket_fd, interface, &driver) ? 2 * (size_t)driver.n_stats : 0;
    struct ethtool_gstrings *names = calloc(1, sizeof *names + room * ETH_GSTRING_LEN);
    struct ethtool_stats *values = calloc(1, sizeof *values + room * sizeof *values->data);
    if (room && names && values) {
        names->cmd = ETHTOOL_GSTRINGS;
        names->string_set = ETH_SS_STATS;
        values->cmd = ETHTOOL_GSTATS;
        if (ask_ethtool(socket_fd, interface, names) && ask_ethtool(socket_fd, interface, values))
            sum_statistics(names, values, out);
    }
    free(values);
    free(names);
    close(socket_fd);
}

static void add_counters(const struct roce *roce, struct inspection *out)
{
    const char *folder = roce->port.at.folder;
    for (size_t i = 0; i < sizeof port_counters / sizeof *port_counters; i++)
        add_number(out, basename(port_counters[i].file), port_counters[i].kind,
                   sysfs_number(folder, port_counters[i].file));
    /* The first GID is the port's own interface's, where the chosen one may be a VLAN's. */
    char interface[IF_NAMESIZE];
    if (sysfs_text(folder, "gid_attrs/ndevs/0", interface, sizeof interface) ||
        if_indextoname(roce->interface, interface))
        add_interface_counters(interface, out);
}

/* GB/s between the port and the endpoint's memory; 0 if unknown. */
static double pcie_rate(const struct roce *roce)
{
    const struct port_choice *port = &roce->port;
    const char *folder = roce->gpudirect == GPUDIRECT_DATA_DIRECT ? port->at.data_direct_folder
                                                                  : port->at.pci_folder;
    /* A function that was handed to a virtual machine has no link of its own to show. */
    if (sysfs_number(folder, "current_link_width") <= 0)
        return 0;
    bool to_gpu = roce->gpudirect && gpu_distance(roce) <= PCI_PXB;
    return sysfs_pcie_rate(folder, to_gpu ? port->gpu_folder : nullptr);
}

static void add_ratings(const struct roce *roce, const char *link, struct inspection *out)
{
    const struct roce_card *card = &roce->card;
    const char *pci_folder = roce->port.at.pci_folder;
    /* A virtual function may be capped, and a bond gives the speed of one member or of all. */
    if (!card->up || !*card->pci || sysfs_has(pci_folder, "physfn") || strstr(card->nic, "bond"))
        return;
    struct port_rates rates = {
        .link = link,
        .infiniband = card->infiniband,
        .mtu = mtu_bytes(card->mtu),
        .pcie = pcie_rate(roce),
        .through_cpu = roce->gpudirect && gpu_distance(roce) > PCI_PXB,
    };
    struct rating rating;
    if (!rating_of_port(&rates, &rating))
        return;
    /* A pair takes the class of its slower rail. */
    for (int tier = card->use.tier; tier < PORT_TIERS; tier++)
        for (int across = 0; across < 2; across++) {
            snprintf(rating.path, sizeof rating.path, "%s",
                     path_class_name(card->infiniband, tier, across));
            inspection_rate(out, &rating);
        }
}

static void add_address(const struct roce_card *card, struct inspection *out)
{
    if (!card->addresses.count)
        return;
    const struct address *address = card->addresses.items;
    char text[INET6_ADDRSTRLEN];
    add_text(out, "gid", inet_ntop(AF_INET6, address->gid.raw, text, sizeof text));
    add_text(out, "gid_type", card->infiniband ? "InfiniBand" : address_kind(address));
    add_number(out, "gid_index", FACT_NUMBER, address->index);
    add_number(out, "mtu", FACT_NUMBER, mtu_bytes(card->mtu));
}

static void add_pcie_link(const char *function, struct inspection *out)
{
    /* The folder above a function is its slot's port. */
    static const struct {
        const char *name, *file;
    } facts[] = {
        {"nic_pcie_width", "current_link_width"},    {"nic_pcie_width_max", "max_link_width"},
        {"nic_slot_width", "../max_link_width"},     {"nic_pcie_gt_per_s", "current_link_speed"},
        {"nic_pcie_gt_per_s_max", "max_link_speed"}, {"nic_slot_gt_per_s", "../max_link_speed"},
    };
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        add_number(out, facts[i].name, FACT_NUMBER, sysfs_number(function, facts[i].file));
}

static void add_gpudirect(const struct roce *roce, struct inspection *out)
{
    static const struct {
        const char *name, *mapping;
    } ways[] = {
        [GPUDIRECT_NONE] = {"none", ""},
        [GPUDIRECT_DATA_DIRECT] = {"dma-buf", "Data Direct"},
        [GPUDIRECT_PCIE_DMABUF] = {"dma-buf", "PCIe"},
        [GPUDIRECT_DMABUF] = {"dma-buf", ""},
        [GPUDIRECT_PEER_MEMORY] = {"peer memory", ""},
    };
    add_text(out, "nic_distance", pci_distance_name(gpu_distance(roce)));
    add_text(out, "nic_passed_over", roce->port.passed_over);
    add_text(out, "gpudirect", ways[roce->gpudirect].name);
    add_text(out, "gpudirect_mapping", ways[roce->gpudirect].mapping);
    if (!roce->gpudirect)
        add_text(out, "gpudirect_fix",
                 "load nvidia-peermem, or use NVIDIA's open kernel module on Linux 5.12 or later");
    if (roce->card.misses_data_direct)
        add_text(out, "data_direct_fix",
                 "use NVIDIA's open kernel module, with a driver for CUDA 12.8 or later");
}

void roce_inspect(void *transport, struct inspection *out)
{
    const struct roce *roce = transport;
    const struct roce_card *card = &roce->card;
    const struct host_port *at = &roce->port.at;
    char rail[16], state[32], link[48];
    snprintf(rail, sizeof rail, "%d", card->use.rail);
    sysfs_text(at->folder, "state", state, sizeof state); /* "4: ACTIVE" */
    sysfs_text(at->folder, "rate", link, sizeof link);
    double gigabits = rdma_gigabits(roce->port.context->device->ibdev_path, at->folder);
    if (gigabits != strtod(link, nullptr))
        snprintf(link, sizeof link, "%g Gb/sec", gigabits);

    add_text(out, "nic", card->nic);
    add_text(out, "nic_pci", card->pci);
    add_text(out, "rail", rail);
    add_text(out, "nic_state", state + strspn(state, "0123456789: "));
    add_text(out, "nic_firmware", roce->limits.fw_ver);
    add_number(out, "rdma_ports", FACT_NUMBER, roce->port.up_count);
    add_address(card, out);
    add_number(out, "traffic_class", FACT_NUMBER, roce->traffic_class);
    add_number(out, "service_level", FACT_NUMBER, roce->service_level);
    add_number(out, "pkey_index", FACT_NUMBER, roce->pkey_index);
    add_number(out, "queue_pairs", FACT_NUMBER, card->queue_pairs);
    if (*card->pci) {
        add_text(out, "nic_rate", link);
        add_number(out, "nic_gigabits", FACT_NUMBER, card->up ? gigabits : -1);
        add_pcie_link(at->pci_folder, out);
    }
    if (roce->device_ops)
        add_gpudirect(roce, out);
    add_counters(roce, out);
    add_ratings(roce, link, out);
}
