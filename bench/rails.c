#include "bench/rails.h"

#include <math.h>

static bool same_socket(const struct rdma_port *a, const struct rdma_port *b)
{
    return *a->pci && strcmp(a->pci, b->pci) == 0 &&
           strcmp(strchrnul(a->name, ':'), strchrnul(b->name, ':')) == 0;
}

static bool same_name(const struct rdma_port *a, const struct rdma_port *b)
{
    return strcmp(a->name, b->name) == 0;
}

/* False unless every port has its like in the model. */
static bool match(const struct port_list *host, const struct port_list *model,
                  bool (*alike)(const struct rdma_port *, const struct rdma_port *),
                  struct port_plan *plan)
{
    for (int i = 0; i < host->count; i++) {
        int position = 0;
        while (position < model->count && !alike(&host->ports[i], &model->ports[position]))
            position++;
        if (position == model->count)
            return false;
        plan->uses[i].rail = (signed char)position;
    }
    return true;
}

/* Names differ by host, and order alone shifts when a NIC drops off the bus. */
static void align(const struct port_list *host, const struct port_list *model,
                  struct port_plan *plan)
{
    *plan = (struct port_plan){.count = host->count};
    if (host->count < model->count &&
        (match(host, model, same_socket, plan) || match(host, model, same_name, plan)))
        return;
    for (int i = 0; i < host->count; i++)
        plan->uses[i].rail = (signed char)i;
}

/* How many different speeds lie above this one. */
static int tier_of(const float *speeds, int count, float speed)
{
    for (int tier = 0; tier < PORT_TIERS - 1; tier++) {
        float next = INFINITY;
        for (int i = 0; i < count; i++)
            if (speeds[i] > speed)
                next = fminf(next, speeds[i]);
        if (isinf(next))
            return tier;
        speed = next;
    }
    return PORT_TIERS - 1;
}

void rails_plan(const struct port_list *const hosts[], int host_count, struct port_plan plans[])
{
    const struct port_list *model = hosts[0];
    for (int host = 0; host < host_count; host++)
        model = hosts[host]->count > model->count ? hosts[host] : model;

    /* A rail's speed is its best port's, so that one slow port stays among its peers. */
    float speeds[MAX_RDMA_PORTS] = {0};
    bool used[MAX_RDMA_PORTS] = {0};
    for (int host = 0; host < host_count; host++) {
        align(hosts[host], model, &plans[host]);
        for (int i = 0; i < hosts[host]->count; i++) {
            const struct rdma_port *port = &hosts[host]->ports[i];
            int position = (unsigned char)plans[host].uses[i].rail;
            used[position] |= port->up;
            plans[host].up_count += port->up;
            speeds[position] = fmaxf(speeds[position], port->up ? port->gbit : 0);
        }
    }
    struct port_use uses[MAX_RDMA_PORTS];
    for (int position = 0, rail = 0; position < model->count; position++)
        uses[position] =
            (struct port_use){(signed char)(used[position] ? rail++ : -1),
                              (unsigned char)tier_of(speeds, model->count, speeds[position])};
    for (struct port_plan *plan = plans; plan < plans + host_count; plan++)
        for (int i = 0; i < plan->count; i++)
            plan->uses[i] = uses[(unsigned char)plan->uses[i].rail];
}
