#include "bench/nvbandwidth/gpus.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/escape.h"

/* Past any "GPU-", in either case, with or without dashes. */
static bool is_same_uuid(const char *a, const char *b)
{
    a += strncasecmp(a, "GPU-", strlen("GPU-")) ? 0 : strlen("GPU-");
    b += strncasecmp(b, "GPU-", strlen("GPU-")) ? 0 : strlen("GPU-");
    for (;; a++, b++) {
        a += strspn(a, "-");
        b += strspn(b, "-");
        if (!*a || strncasecmp(a, b, 1) != 0)
            return !*a && !*b;
    }
}

static bool find_uuid(const struct survey *survey, const char *uuid, int *out, struct error *error)
{
    for (*out = 0; *out < survey->device_count; ++*out)
        if (is_same_uuid(survey->devices[*out].uuid, uuid))
            return true;
    return fail(error, ERROR_FAILED, "--pair: %s shows no GPU '%s'; nvidia-smi -L lists them",
                survey->host.name, uuid);
}

/* The ranks of a host take its GPUs in turn. */
static struct seat seat_of_rank(const struct fleet *fleet, int rank)
{
    const struct placement *placement = &fleet->placement;
    const struct endpoint *own = placement->endpoints;
    const struct survey *survey = fleet->surveys[rank];
    while (own->rank != rank)
        own++;
    int earlier = 0;
    for (const struct endpoint *other = placement->endpoints; other < own; other++)
        earlier += other->host == own->host && other->slot == 0;
    return (struct seat){survey, earlier % survey->device_count};
}

static bool seat_pair(const struct fleet *fleet, const struct words *uuids, struct gpus *gpus,
                      struct error *error)
{
    int rank_count = control_rank_count(fleet->control);
    if (is_same_uuid(uuids->items[0], uuids->items[1]))
        return fail(error, ERROR_FAILED, "--pair needs two different GPUs");
    if (rank_count > 2)
        return fail(error, ERROR_FAILED, "--pair takes one process or two ranks, not %d",
                    rank_count);
    if (rank_count == 2 && !gpus->multinode)
        return true;
    gpus->has_pair = !gpus->multinode;
    for (int end = 0, index; end < 2; end++) {
        if (!find_uuid(fleet->surveys[gpus->multinode ? end : 0], uuids->items[end], &index, error))
            return false;
        if (gpus->multinode)
            gpus->seats[end].index = index;
        gpus->pair[end] = (uint32_t)index;
    }
    return true;
}

bool gpus_seat(const struct fleet *fleet, const struct arguments *arguments, bool multinode,
               struct gpus *out, struct error *error)
{
    const struct survey *first = fleet->surveys[0];
    *out = (struct gpus){
        .multinode = multinode,
        .count = multinode ? control_rank_count(fleet->control) : first->device_count,
        .pair_count = multinode ? arguments->pair_count : EVERY_PAIR,
    };
    out->seats = allocate(out->count, sizeof *out->seats);
    out->endpoints = allocate(out->count, sizeof *out->endpoints);
    if (!out->count)
        return fail(error, ERROR_FAILED, "there is no GPU on %s: %s", first->host.name,
                    first->no_devices.text);
    for (int i = 0; i < (int)out->count; i++) {
        const struct survey *survey = fleet->surveys[multinode ? i : 0];
        if (!survey->device_count)
            return fail(error, ERROR_FAILED, "there is no GPU on %s, rank = %d: %s",
                        survey->host.name, i, survey->no_devices.text);
        out->seats[i] = multinode ? seat_of_rank(fleet, i) : (struct seat){first, i};
    }
    long most = (long)out->count * (out->count - 1);
    if (out->pair_count > most)
        return fail(error, ERROR_FAILED, "--targetNumPairs: %u ranks have %ld pairs; -1 is all",
                    out->count, most);
    return !arguments->pair.count || seat_pair(fleet, &arguments->pair, out, error);
}

bool gpus_place(struct gpus *gpus, struct fleet *fleet, struct error *error)
{
    for (uint32_t rank = 0; gpus->multinode && rank < gpus->count; rank++) {
        struct survey *survey = fleet->surveys[rank];
        survey->devices[0] = survey->devices[gpus->seats[rank].index];
        survey->device_count = 1;
        gpus->endpoints[rank] = rank;
    }
    if (!fleet_place(fleet, gpus->multinode ? (int)gpus->count : 1, error))
        return false;
    for (int id = 0, index; !gpus->multinode && id < fleet->placement.endpoint_count; id++)
        if (find_uuid(fleet->surveys[0], fleet->placement.endpoints[id].device.uuid, &index, error))
            gpus->endpoints[index] = (uint32_t)id;
    return true;
}

/*
 * A sample takes whole diagonals, from the one half a cluster away, so that half as many pairs as
 * there are GPUs include every GPU, and cross between hosts.
 */
bool gpus_choose(const struct gpus *gpus, uint32_t row, uint32_t column)
{
    uint32_t count = gpus->count;
    if (row == column)
        return false;
    if (gpus->has_pair)
        return (row == gpus->pair[0] || row == gpus->pair[1]) &&
               (column == gpus->pair[0] || column == gpus->pair[1]);
    uint32_t distance = (column + count - row) % count;
    uint32_t diagonal = (distance + count - 1 - count / 2) % (count - 1);
    return gpus->pair_count == EVERY_PAIR || (long)diagonal * count + row < gpus->pair_count;
}

void gpus_list_pairs(const struct gpus *gpus, struct run *run)
{
    size_t count = 0, most = (size_t)gpus->count * (gpus->count - 1);
    struct pair *pairs = allocate(most, sizeof *pairs);
    for (uint32_t row = 0; row < gpus->count; row++)
        for (uint32_t column = 0; column < gpus->count; column++)
            if (gpus_choose(gpus, row, column))
                pairs[count++] = gpus_endpoints(gpus, (struct pair){row, column});
    if (count && count < most)
        run_add_pairs(run, pairs, count);
    free(pairs);
}

char *seat_model(struct seat seat)
{
    const struct device *device = &seat.survey->devices[seat.index];
    if (!*device->pci)
        return copy_text("a GPU that CUDA cannot use (00000000:00:00)");
    char *rest;
    unsigned long domain = strtoul(device->pci, &rest, 16);
    char *model = escape_text(device->model, KEEP_PRINTABLE);
    char *text = format_text("%s (%08lx%.*s)", model, domain, (int)strcspn(rest, "."), rest);
    free(model);
    return text;
}

void gpus_free(struct gpus *gpus)
{
    free(gpus->seats);
    free(gpus->endpoints);
}
