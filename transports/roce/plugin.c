/* RC queue pairs on libibverbs, for RoCE and InfiniBand: opening an endpoint's port. */
#include <errno.h>
#include <net/if.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "transports/names.h"
#include "transports/roce/pci.h"
#include "transports/roce/roce.h"

/*
 * One queue pair does not fill a 400 Gb/s port, and takes one path through the switches. Soft-RoCE
 * leaves an idle pair's timer running, and so resends without need when several take turns.
 */
enum { NIC_QUEUE_PAIRS = 4, SOFTWARE_QUEUE_PAIRS = 1 };

/* The option, else NCCL's variable, so that the queue measured is the one that training uses. */
static bool read_setting(int option, const char *variable, int most, int *out, struct error *error)
{
    const char *text = getenv(variable);
    *out = MAX(option, 0);
    if (option >= 0 || !text || !*text)
        return true;
    char *end;
    long value = strtol(text, &end, 0);
    *out = (int)MAX(value, 0); /* to NCCL, -1 means that it is not set */
    return (!*end && value >= -1 && value <= most) ||
           fail(error, ERROR_FAILED, "%s is '%s'; set it to a number from 0 to %d, or unset it",
                variable, text, most);
}

/* `interfaces`, unless NULL, names the only ones whose GIDs will do. The table may have holes. */
static void gather_addresses(struct roce *roce, int length, int index, const char *interfaces)
{
    struct addresses *list = &roce->card.addresses;
    for (int i = 0; i < MIN(length, UINT8_MAX + 1); i++) {
        struct ibv_gid_entry entry;
        char name[IF_NAMESIZE];
        if ((index >= 0 && i != index) ||
            ibv_query_gid_ex(roce->port.context, roce->port.at.number, i, &entry, 0) != 0 ||
            (index < 0 && !address_is_routable(&entry)) ||
            (interfaces &&
             !(if_indextoname(entry.ndev_ifindex, name) && names_include(interfaces, name))))
            continue;
        addresses_add(list, &entry);
        if (list->items[0].index == i)
            roce->interface = entry.ndev_ifindex;
    }
}

static bool find_addresses(struct roce *roce, int length, const struct transport_setup *setup,
                           struct error *error)
{
    const struct roce_card *card = &roce->card;
    int index = card->infiniband ? MAX(setup->rdma.gid_index, 0) : setup->rdma.gid_index;
    if (setup->nics)
        gather_addresses(roce, length, index, setup->nics);
    if (!card->addresses.count)
        gather_addresses(roce, length, index, nullptr);
    if (card->addresses.count)
        return true;
    if (index >= 0)
        return fail(error, ERROR_FAILED,
                    "%s has no GID at index %d; tables differ by host, so leave out --gid-index",
                    card->nic, index);
    return fail(error, ERROR_FAILED,
                "%s is up but has no routable RoCE v2 GID; give its interface an IP address, leave "
                "it out with --nic, or choose a link-local GID with --gid-index",
                card->nic);
}

static bool write_card(struct roce *roce, const struct transport_setup *setup, struct error *error)
{
    const struct port_choice *port = &roce->port;
    struct ibv_port_attr link;
    if ((errno = ibv_query_device(port->context, &roce->limits)) ||
        (errno = ibv_query_port(port->context, port->at.number, &link)))
        return fail(error, ERROR_FAILED, "querying %s: %m; see dmesg", port->at.port.name);
    struct roce_card *card = &roce->card;
    memcpy(card->nic, port->at.port.name, sizeof card->nic);
    memcpy(card->pci, port->at.port.pci, sizeof card->pci);
    sysfs_text(port->at.folder, "phys_state", card->link_state, sizeof card->link_state);
    card->port_index = port->index;
    card->use = port->use;
    card->up = link.state == IBV_PORT_ACTIVE;
    card->infiniband = link.link_layer != IBV_LINK_LAYER_ETHERNET;
    card->needs_global_route = !card->infiniband || link.flags & IBV_QPF_GRH_REQUIRED;
    card->chosen = setup->chosen;
    card->lid = link.lid;
    card->mtu = link.active_mtu;
    card->max_message = link.max_msg_sz;
    card->reads_at_once = MIN(roce->limits.max_qp_rd_atom, roce->limits.max_qp_init_rd_atom);
    card->queue_pairs = *card->pci ? NIC_QUEUE_PAIRS : SOFTWARE_QUEUE_PAIRS;
    if (setup->rdma.queue_pairs > 0)
        card->queue_pairs = setup->rdma.queue_pairs;
    /* NCCL's variable is an index into the port's table, and not the key. */
    return !card->up || (read_setting(-1, "NCCL_IB_PKEY", MAX(link.pkey_tbl_len, 1) - 1,
                                      &roce->pkey_index, error) &&
                         find_addresses(roce, link.gid_tbl_len, setup, error));
}

static void roce_close(void *transport)
{
    struct roce *roce = transport;
    roce_disconnect(roce);
    memory_release(roce);
    if (roce->port.context)
        ibv_close_device(roce->port.context);
    if (roce->idle_fd >= 0)
        close(roce->idle_fd);
    free(roce);
}

static void *roce_open(const struct transport_setup *setup, struct card *out, struct error *error)
{
    struct roce *roce = calloc(1, sizeof *roce);
    if (!roce) {
        fail(error, ERROR_FAILED, "out of memory");
        return nullptr;
    }
    roce->idle_fd = eventfd(0, EFD_CLOEXEC);
    roce->device_ops = setup->device_ops;
    roce->device_memory = setup->device_memory;
    const struct rdma_settings *rdma = &setup->rdma;
    if (ports_open(setup, &roce->port, error) &&
        read_setting(rdma->traffic_class, "NCCL_IB_TC", UINT8_MAX, &roce->traffic_class, error) &&
        read_setting(rdma->service_level, "NCCL_IB_SL", 15, &roce->service_level, error) &&
        write_card(roce, setup, error) && memory_prepare(roce, error)) {
        memcpy(out->data, &roce->card, sizeof roce->card);
        return roce;
    }
    roce_close(roce);
    return nullptr;
}

/* The NIC serves reads and writes by itself, so that end may sleep. */
static int roce_wakeup_fd(void *transport)
{
    const struct roce *roce = transport;
    return roce->polled_flows ? -1 : roce->idle_fd;
}

static const struct transport_ops transport_ops = {
    .priority = 50,
    .latency = OPERATION_PINGPONG,
    .depth = 4,
    /* Acknowledgements queue behind the data of the other way. */
    .duplex_depth = 16,
    .max_batch = 16384,
    .list_ports = ports_list,
    .open = roce_open,
    .inspect = roce_inspect,
    .path = roce_path,
    .attach = roce_attach,
    .connect = roce_connect,
    .disconnect = roce_disconnect,
    .begin = roce_begin,
    .post = roce_post,
    .poll = roce_poll,
    .wakeup_fd = roce_wakeup_fd,
    .end = roce_end,
    .close = roce_close,
};

const struct plugin meshbw_plugin = {
    .abi = PLUGIN_ABI,
    .name = "roce",
    .summary = "RDMA write and read on libibverbs, over RoCE or InfiniBand",
    .transport = &transport_ops,
};
