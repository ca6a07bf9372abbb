#include "transports/nvlink/team.h"

#include <string.h>
#include <unistd.h>

#if HAVE_MULTICAST

/* A driver that says that the machine has no multicast has found nothing broken. */
static bool team_call(CUresult result, const char *call, struct error *error)
{
    if (cuda_succeeded(result, call, error))
        return true;
    if (result == CUDA_ERROR_NOT_SUPPORTED)
        error->kind = ERROR_UNSUPPORTED;
    return false;
}

#define TEAM_CALL(error, function, ...) team_call(cuda.function(__VA_ARGS__), #function, error)

static const struct mapping *own_mapping(const struct team *team, enum side side)
{
    return (side == SIDE_SEND ? &team->own->send : &team->own->receive)->allocation;
}

static size_t side_offset(const struct team *team, enum side side)
{
    return side == SIDE_SEND ? 0 : team->offer.side_bytes[SIDE_SEND];
}

static bool create(struct team *team, int members, struct error *error)
{
    bool fabric = team_spans_hosts(team->context->fabric_probe);
    CUmulticastObjectProp properties = {
        .numDevices = members,
        .handleTypes = fabric ? FABRIC_HANDLE_TYPE : CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR,
    };
    for (int side = 0; side < SIDE_COUNT; side++)
        properties.size += team->offer.side_bytes[side] = own_mapping(team, side)->bytes;
    size_t granule = 0;
    if (!TEAM_CALL(error, cuMulticastGetGranularity, &granule, &properties,
                   CU_MULTICAST_GRANULARITY_MINIMUM))
        return false;
    if (properties.size % granule || side_offset(team, SIDE_RECEIVE) % granule)
        return fail(error, ERROR_UNSUPPORTED, "multicast needs a -b that is a multiple of %zu MiB",
                    granule >> 20);
    team->has_handle = TEAM_CALL(error, cuMulticastCreate, &team->mapping.handle, &properties);
    if (!team->has_handle)
        return false;
    if (fabric)
        return mapping_export_fabric(&team->mapping, &team->offer.fabric, error);
    team->has_fd = mapping_export_fd(&team->mapping, &team->fd, error);
    return team->has_fd;
}

bool team_found(struct team *team, int members, struct handshake *out, struct error *error)
{
    if (!team->has_handle && !create(team, members, error))
        return false;
    out->fd_count = team->has_fd;
    out->fds[0] = team->fd;
    out->bytes = sizeof team->offer;
    memcpy(out->data, &team->offer, sizeof team->offer);
    return true;
}

bool team_join(struct team *team, const struct handshake *in, struct error *error)
{
    if (!team->has_handle) {
        memcpy(&team->offer, in->data, sizeof team->offer);
        team->has_handle =
            in->fd_count ? handle_import_fd(in->fds[0], &team->mapping.handle, error)
                         : handle_import_fabric(team->offer.fabric, &team->mapping.handle, error);
    }
    return team->has_handle &&
           TEAM_CALL(error, cuMulticastAddDevice, team->mapping.handle, team->context->gpu->handle);
}

/* Binding and mapping wait until every member has joined, which the core has seen to. */
bool team_bind(struct team *team, struct error *error)
{
    for (; team->sides_bound < SIDE_COUNT; team->sides_bound++) {
        enum side side = team->sides_bound;
        if (!TEAM_CALL(error, cuMulticastBindMem, team->mapping.handle, side_offset(team, side),
                       own_mapping(team, side)->handle, 0, team->offer.side_bytes[side], 0))
            return false;
    }
    team->mapping.bytes = side_offset(team, SIDE_RECEIVE) + team->offer.side_bytes[SIDE_RECEIVE];
    if (!mapping_map(team->context->gpu->handle, &team->mapping, error))
        return false;
    char *start = cuda_pointer(team->mapping.address);
    team->buffers.send = (struct buffer){start, team->own->send.bytes, nullptr};
    team->buffers.receive =
        (struct buffer){start + side_offset(team, SIDE_RECEIVE), team->own->receive.bytes, nullptr};
    return true;
}

void team_leave(struct team *team)
{
    mapping_unmap(&team->mapping);
    for (int side = 0; side < team->sides_bound; side++)
        cuda.cuMulticastUnbind(team->mapping.handle, team->context->gpu->handle,
                               side_offset(team, side), team->offer.side_bytes[side]);
    if (team->has_handle)
        cuda.cuMemRelease(team->mapping.handle);
    if (team->has_fd)
        close(team->fd);
    *team = (struct team){.context = team->context, .own = team->own};
}

#else /* path() offers no multicast, so no team is ever founded */

bool team_found(struct team *team, int members, struct handshake *out, struct error *error)
{
    (void)members, (void)out;
    return team_bind(team, error);
}

bool team_join(struct team *team, const struct handshake *in, struct error *error)
{
    (void)in;
    return team_bind(team, error);
}

bool team_bind(struct team *team, struct error *error)
{
    (void)team;
    return fail(error, ERROR_UNSUPPORTED, "multicast needs a build with CUDA 12.1 or later");
}

void team_leave(struct team *team)
{
    (void)team;
}

#endif
