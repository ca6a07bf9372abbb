/* Devices, their one port, and protection domains. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "queue.h"

enum { MELLANOX = 0x02c9 };

struct ibv_device **ibv_get_device_list(int *num_devices)
{
    if (!fabric_load()) {
        errno = ENOSYS;
        return nullptr;
    }
    struct ibv_device **list = new_object((MAX_PORTS + 1) * sizeof(struct ibv_device *));
    int listed = 0;
    /* No order is promised. */
    for (int i = fabric.port_count - 1; i >= 0; i--)
        if (fabric.ports[i].host == fabric.host)
            list[listed++] = &fabric.ports[i].device;
    if (num_devices)
        *num_devices = listed;
    return list;
}

void ibv_free_device_list(struct ibv_device **list)
{
    free(list);
}

__be64 ibv_get_device_guid(struct ibv_device *device)
{
    return htobe64(0x0200000000000001 + ((struct port *)device - fabric.ports));
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    /* Peers reach this process's memory as a debugger would, which Yama allows only if asked. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    struct ibv_context *context = new_object(sizeof *context);
    context->device = device;
    context->ops.post_send = post_send;
    context->ops.poll_cq = poll_cq;
    return context;
}

int ibv_close_device(struct ibv_context *context)
{
    free(context);
    return 0;
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    *device_attr = (struct ibv_device_attr){
        .fw_ver = "modelled",
        .node_guid = ibv_get_device_guid(context->device),
        .vendor_id = MELLANOX,
        .max_qp = MAX_OBJECTS,
        .max_qp_wr = MAX_REQUESTS,
        .max_sge = 1,
        .max_cqe = MAX_COMPLETIONS,
        .max_qp_rd_atom = MAX_READS,
        .max_qp_init_rd_atom = MAX_READS,
        .phys_port_cnt = 1,
    };
    return 0;
}

/* The header's wrapper hands over a whole ibv_port_attr. */
int(ibv_query_port)(struct ibv_context *context, uint8_t port_num,
                    struct _compat_ibv_port_attr *port_attr)
{
    const struct port *port = port_of(context);
    REQUIRE(port_num == 1, EINVAL);
    *(struct ibv_port_attr *)port_attr = (struct ibv_port_attr){
        .state = port->flags & PORT_DOWN ? IBV_PORT_DOWN : IBV_PORT_ACTIVE,
        .max_mtu = IBV_MTU_4096,
        .active_mtu = port->mtu,
        .gid_tbl_len = GID_TABLE,
        .max_msg_sz = MAX_MESSAGE,
        .pkey_tbl_len = PKEY_TABLE,
        .link_layer = IBV_LINK_LAYER_ETHERNET,
        .flags = IBV_QPF_GRH_REQUIRED,
    };
    return 0;
}

int _ibv_query_gid_ex(struct ibv_context *context, uint32_t port_num, uint32_t gid_index,
                      struct ibv_gid_entry *entry, uint32_t flags, size_t entry_size)
{
    REQUIRE(port_num == 1 && gid_index < GID_TABLE && !flags && entry_size >= sizeof *entry,
            EINVAL);
    if (!port_of(context)->gids[gid_index].port_num)
        return ENODATA;
    *entry = port_of(context)->gids[gid_index];
    return 0;
}

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    struct domain *domain = new_object(sizeof *domain);
    domain->pd = (struct ibv_pd){context, ++fabric.shared->numbers_issued};
    return &domain->pd;
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
    REQUIRE(((struct domain *)pd)->users == 0, EBUSY);
    free(pd);
    return 0;
}

const char *ibv_wc_status_str(enum ibv_wc_status status)
{
    static const char *const texts[] = {
        [IBV_WC_SUCCESS] = "success",
        [IBV_WC_LOC_LEN_ERR] = "local length error",
        [IBV_WC_LOC_PROT_ERR] = "local protection error",
        [IBV_WC_WR_FLUSH_ERR] = "flushed",
        [IBV_WC_REM_INV_REQ_ERR] = "remote invalid request error",
        [IBV_WC_REM_ACCESS_ERR] = "remote access error",
        [IBV_WC_RETRY_EXC_ERR] = "transport retry counter exceeded",
    };
    return status < sizeof texts / sizeof *texts && texts[status] ? texts[status] : "unknown";
}
