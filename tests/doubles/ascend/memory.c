/* The double of libacl_rt.so: memory and its IPC keys. An allocation is a file, named by its key.
 */
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "tests/doubles/ascend/runtime.h"
#include "tests/doubles/description.h"

enum { MAX_REGIONS = 1024, HUGE_PAGE = 2 << 20, KEY_BYTES = 65 };
enum { HOST_TO_DEVICE = 1, DEVICE_TO_HOST = 2, DEVICE_TO_DEVICE = 3 };

static struct region {
    char name[NAME_BYTES];
    char *address; /* the device's; NULL where only HCCL uses it */
    char *bytes;   /* NULL if the entry is free */
    size_t size;
    int npu;
    bool is_huge, is_usable;
} regions[MAX_REGIONS];
static int region_count;

static struct region *add_region(const char *name, size_t size, bool with_address)
{
    struct region *region = regions;
    while (region < regions + region_count && region->bytes)
        region++;
    if (region == regions + MAX_REGIONS)
        abort();
    region_count += region == regions + region_count;
    *region = (struct region){.bytes = map_shared(name, size), .size = size, .is_usable = true};
    region->npu = (int)strtol(name + strlen("npu"), nullptr, 10);
    snprintf(region->name, NAME_BYTES, "%s", name);
    if (with_address)
        region->address = mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return region;
}

static int drop_region(struct region *region)
{
    REQUIRE(region, ACL_BAD_PARAMETER, "there is no such memory");
    munmap(region->bytes, region->size);
    munmap(region->address, region->size);
    *region = (struct region){0};
    return ACL_SUCCESS;
}

static struct region *region_at(const void *address)
{
    for (struct region *region = regions; region < regions + region_count; region++)
        if (region->address && (uintptr_t)address - (uintptr_t)region->address < region->size)
            return region;
    return nullptr;
}

static struct region *region_named(const char *name, bool with_address)
{
    for (struct region *region = regions; region < regions + region_count; region++)
        if (!strcmp(region->name, name) && (region->address != nullptr) == with_address)
            return region;
    return nullptr;
}

/* -1 if there is no such file. */
static off_t file_size(const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s/%s", world_folder(), name);
    return stat(path, &status) ? -1 : status.st_size;
}

char *map_by_name(const char *name)
{
    const struct region *known = region_named(name, false);
    return (known ? known : add_region(name, file_size(name), false))->bytes;
}

struct place locate(const void *address, size_t bytes)
{
    const struct region *region = region_at(address);
    if (!region)
        return (struct place){.bytes = (char *)address, .npu = HOST_MEMORY, .is_usable = address};
    size_t offset = (const char *)address - region->address;
    return (struct place){region->bytes + offset, region->npu,
                          region->is_usable && bytes <= region->size - offset, region->name,
                          offset};
}

int aclrtMalloc(void **address, size_t size, int policy)
{
    static int serial;
    REQUIRE_CONTEXT();
    REQUIRE(size, ACL_BAD_PARAMETER, "the size is 0");
    REQUIRE(!(world.npus[current_npu()].quirks & QUIRK_FULL), ACL_NO_MEMORY, "out of memory");
    char name[NAME_BYTES];
    snprintf(name, sizeof name, "npu%d-%d-%d", current_npu(), getpid(), serial++);
    struct region *region = add_region(name, size, true);
    region->is_huge = policy % 3 != 2 && size % HUGE_PAGE == 0;
    *address = region->address;
    return ACL_SUCCESS;
}

int aclrtFree(void *address)
{
    return drop_region(region_at(address));
}

int aclrtMallocHost(void **address, size_t size)
{
    REQUIRE_CONTEXT();
    REQUIRE(size, ACL_BAD_PARAMETER, "the size is 0");
    REQUIRE(*address = aligned_alloc(64, roundup(size, 64)), ACL_NO_MEMORY, "out of host memory");
    return ACL_SUCCESS;
}

int aclrtFreeHost(void *address)
{
    free(address);
    return ACL_SUCCESS;
}

/* ---- Copies ---- */

static int check_copy(struct place to, size_t room, struct place from, size_t bytes, int kind)
{
    REQUIRE_CONTEXT();
    REQUIRE(to.is_usable && from.is_usable && bytes <= room, ACL_BAD_PARAMETER,
            "a range is not accessible");
    int own = current_npu();
    bool fits = kind == HOST_TO_DEVICE ? from.npu == HOST_MEMORY && to.npu == own
                : kind == DEVICE_TO_HOST
                    ? to.npu == HOST_MEMORY && from.npu == own
                    : kind == DEVICE_TO_DEVICE && to.npu != HOST_MEMORY && from.npu != HOST_MEMORY;
    REQUIRE(fits, ACL_BAD_PARAMETER, "the kind does not suit the addresses");
    return ACL_SUCCESS;
}

int aclrtMemcpy(void *to, size_t room, const void *from, size_t bytes, int kind)
{
    struct place target = locate(to, bytes), source = locate(from, bytes);
    int code = check_copy(target, room, source, bytes, kind);
    if (!code)
        memcpy(target.bytes, source.bytes, bytes);
    return code;
}

int aclrtMemcpyAsync(void *to, size_t room, const void *from, size_t bytes, int kind, void *stream)
{
    int code = check_copy(locate(to, bytes), room, locate(from, bytes), bytes, kind);
    return code ? code : stream_copy(stream, to, from, bytes, 1);
}

/* ---- IPC. An importer's permit is a file too. ---- */

int aclrtIpcMemGetExportKey(void *address, size_t size, char *key, size_t length, uint64_t flags)
{
    const struct region *region = region_at(address);
    REQUIRE(region && region->address == address && region->size == size && region->is_huge,
            ACL_DRIVER_ERROR, "the memory is not whole pages");
    REQUIRE(!(world.npus[region->npu].quirks & QUIRK_NO_EXPORT), ACL_DRIVER_ERROR,
            "the driver shares no memory");
    REQUIRE(length == KEY_BYTES && !flags, ACL_BAD_PARAMETER, "a key has 65 bytes");
    snprintf(key, length, "%s", region->name);
    return ACL_SUCCESS;
}

/* `sdid` is 0 within a server. */
static const char *permit(const char *key, int32_t pid, uint64_t sdid)
{
    static char name[2 * NAME_BYTES];
    snprintf(name, sizeof name, "%s-for-%d-%llu", key, pid, (unsigned long long)sdid);
    return name;
}

static int admit(const char *key, const int32_t *pids, size_t count, uint64_t sdid)
{
    REQUIRE(region_named(key, true), ACL_BAD_PARAMETER, "the key was not exported here");
    for (size_t i = 0; i < count; i++)
        munmap(map_shared(permit(key, pids[i], sdid), 1), 1);
    return ACL_SUCCESS;
}

int aclrtIpcMemSetImportPid(const char *key, int32_t *pids, size_t count)
{
    return admit(key, pids, count, 0);
}

struct server_pid {
    uint32_t sdid;
    int32_t *pid;
    size_t num;
};

int aclrtIpcMemImportPidInterServer(const char *key, struct server_pid *servers, size_t count)
{
    REQUIRE(world.is_a3, ACL_DRIVER_ERROR, "only A3 shares memory between servers");
    int code = ACL_SUCCESS;
    for (size_t i = 0; i < count && !code; i++)
        code = admit(key, servers[i].pid, servers[i].num, servers[i].sdid + 1ULL);
    return code;
}

int aclrtIpcMemImportByKey(void **address, const char *key, uint64_t flags)
{
    REQUIRE_CONTEXT();
    REQUIRE(file_size(key) > 0 && !region_named(key, true), ACL_DRIVER_ERROR,
            "the key is unknown, or is open already");
    int own = current_npu(), owner = (int)strtol(key + strlen("npu"), nullptr, 10);
    bool near = world_host_of(owner) == world.host;
    REQUIRE(file_size(permit(key, bare_pid(), near ? 0 : world_sdid(own) + 1ULL)) > 0,
            ACL_DRIVER_ERROR, "this process is not on the key's list");
    REQUIRE(world.direct[owner][own].medium, ACL_DRIVER_ERROR, "no HCCS joins the NPUs");
    REQUIRE(!flags || (near && owner != own), ACL_BAD_DEVICE, "peer access is within a server");
    struct region *region = add_region(key, file_size(key), true);
    region->is_usable = flags || !near || owner == own;
    *address = region->address;
    return ACL_SUCCESS;
}

int aclrtIpcMemClose(const char *key)
{
    return drop_region(region_named(key, true));
}
