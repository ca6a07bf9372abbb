#include <stdlib.h>

#include "bench/topo/gres.h"
#include "bench/topo/sockets.h"
#include "report/alloc.h"
#include "report/run.h"

struct check {
    const struct machine *machine;
    const struct gres_file *file;
    json_t *findings, *notes;
    size_t listed_at[MAX_DEVICES]; /* a line, or 0 */
};

/* `entry` is NULL for what the file lacks. */
__attribute__((format(printf, 3, 4))) static void
disagree(struct check *check, const struct gres_entry *entry, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text_list(format, arguments);
    va_end(arguments);
    const char *path =
        entry ? entry->path : json_string_value(json_array_get(check->file->paths, 0));
    json_t *line = entry ? json_integer((json_int_t)entry->line) : json_null();
    json_array_append_new(check->findings, json_pack("{so so so}", "file", run_text(path), "line",
                                                     line, "message", run_text(text)));
    free(text);
}

static int own_place(const struct gres_entry *entry)
{
    for (int i = 0; i < entry->link_count; i++)
        if (entry->links[i] == -1)
            return i;
    return -1;
}

/* Without the driver, the -1 in a Links= says better than the file's number which GPU it is. */
static int gpu_of(const struct check *check, const char *file)
{
    const struct machine *machine = check->machine;
    int gpu = 0;
    while (gpu < machine->gpu_count && strcmp(machine->gpus[gpu].file, file) != 0)
        gpu++;
    if (gpu == machine->gpu_count)
        return -1;
    for (int i = 0; !machine->gpus[gpu].file_known && i < check->file->count; i++) {
        const struct gres_entry *entry = &check->file->entries[i];
        if (entry->link_count == machine->gpu_count && strcmp(entry->file, file) == 0)
            return own_place(entry);
    }
    return gpu;
}

/* Why the entry's cores are wrong, or NULL. */
static const char *fault_in_cores(const struct machine *machine, const struct gpu *gpu,
                                  hwloc_const_bitmap_t given, hwloc_const_bitmap_t right)
{
    hwloc_bitmap_t all = sockets_all_cores(machine), part = sockets_part_near(machine, gpu);
    bool exists = hwloc_bitmap_isincluded(given, all);
    bool whole = exists && sockets_are_whole(machine, given);
    /* Where hwloc puts a GPU near every socket, the site may know better. */
    bool agrees = (whole && hwloc_bitmap_isincluded(given, right)) ||
                  (part && hwloc_bitmap_isequal(given, part));
    hwloc_bitmap_free(part);
    hwloc_bitmap_free(all);
    if (agrees)
        return nullptr;
    if (hwloc_bitmap_isequal(given, gpu->part.home->cpuset) ||
        hwloc_bitmap_isequal(given, gpu->part.home->complete_cpuset))
        return "gives the operating system's CPU numbers, but Slurm reads it as its own core "
               "numbers";
    if (!exists)
        return "names cores that the machine does not have";
    if (!hwloc_bitmap_intersects(given, right))
        return "is on another socket than the GPU";
    return whole ? "includes another socket than the GPU's"
                 : "is not one whole socket, which Slurm 24.05.5 and later refuse";
}

static void check_cores(struct check *check, const struct gres_entry *entry, const struct gpu *gpu)
{
    hwloc_bitmap_t right = gres_cores(check->machine, gpu);
    const char *fault = fault_in_cores(check->machine, gpu, entry->cores, right);
    if (fault)
        disagree(check, entry, "%s (%s): %s=%s %s; write Cores=%s", entry->file, gpu->part.pci,
                 entry->cores_key, SET_TEXT(entry->cores), fault, SET_TEXT(right));
    hwloc_bitmap_free(right);
}

/* Links through a switch may be counted too, unless AutoDetect will compare the line. */
static void check_links(struct check *check, const struct gres_entry *entry, int index)
{
    const struct machine *machine = check->machine;
    const struct gpu *gpu = &machine->gpus[index];
    bool placed = entry->link_count == machine->gpu_count && own_place(entry) == index;
    bool direct = true, switched = check->file->autodetect != AUTODETECT_NVML;
    for (int peer = 0; placed && gpu->links_known && peer < machine->gpu_count; peer++) {
        direct &= peer == index || entry->links[peer] == gpu->direct_links[peer];
        switched &= peer == index || entry->links[peer] == machine_nvlinks(machine, index, peer);
    }
    if (placed && (direct || switched))
        return;
    if (gpu->links_known)
        disagree(check, entry, "%s (%s): Links= is not the GPU's NVLinks; write Links=%s",
                 entry->file, gpu->part.pci,
                 gres_links(machine, index, (char[LINKS_TEXT_BYTES]){0}));
    else
        disagree(check, entry,
                 "%s (%s): Links= needs a number for each of the %d GPUs, and -1 in place %d",
                 entry->file, gpu->part.pci, machine->gpu_count, index + 1);
}

static void check_entry(struct check *check, const struct gres_entry *entry)
{
    int index = gpu_of(check, entry->file);
    if (index < 0) {
        disagree(check, entry, "%s is none of the machine's %d GPUs", entry->file,
                 check->machine->gpu_count);
        return;
    }
    const struct gpu *gpu = &check->machine->gpus[index];
    if (entry->whole_gpu && check->listed_at[index])
        disagree(check, entry, "%s (%s) is the GPU of line %zu again", entry->file, gpu->part.pci,
                 check->listed_at[index]);
    else if (entry->lists_gpu)
        check->listed_at[index] = entry->line;
    if (entry->cores_key)
        check_cores(check, entry, gpu);
    if (entry->link_count && entry->whole_gpu)
        check_links(check, entry, index);
    /* Type= is any text, unless AutoDetect must find it in the model's name. */
    char type[TYPE_BYTES];
    if (entry->type && entry->whole_gpu && check->file->autodetect != AUTODETECT_OFF &&
        gpu->named && !strcasestr(gres_type(gpu, type), entry->type))
        disagree(check, entry, "%s (%s): with AutoDetect, Type=%s must be a part of %s",
                 entry->file, gpu->part.pci, entry->type, type);
}

static void check_unlisted(struct check *check)
{
    const struct machine *machine = check->machine;
    bool detects = check->file->autodetect != AUTODETECT_OFF;
    if (!detects && !check->file->count && check->file->has_other_nodes && machine->gpu_count) {
        disagree(check, nullptr, "no GPU line has %s in its NodeName=, and that host has %d GPUs",
                 machine->host, machine->gpu_count);
        return;
    }
    int unlisted = 0;
    for (int i = 0; i < machine->gpu_count; i++) {
        unlisted += !check->listed_at[i];
        if (!check->listed_at[i] && !detects)
            disagree(check, nullptr, "no line lists the GPU at %s (%s), so Slurm will not use it",
                     machine->gpus[i].part.pci, machine->gpus[i].file);
    }
    if (unlisted && detects)
        add_note(check->notes, "%d of %d GPUs are left to AutoDetect", unlisted,
                 machine->gpu_count);
}

/* Says what a file that agrees was not checked for. */
static void note_unchecked(struct check *check)
{
    bool no_cores = false, no_place = false, no_links = false, old_key = false;
    for (int i = 0; i < check->file->count; i++) {
        const struct gres_entry *entry = &check->file->entries[i];
        int index = gpu_of(check, entry->file);
        if (index < 0)
            continue;
        const struct gpu *gpu = &check->machine->gpus[index];
        no_cores |= entry->lists_gpu && !entry->cores_key;
        no_place |= entry->cores_key && gpu->part.place.numa_node < 0 && !gpu->part.home->parent;
        no_links |= entry->link_count && !gpu->links_known;
        old_key |= entry->cores_key && strcmp(entry->cores_key, "CPUs") == 0;
    }
    if (no_cores && check->file->autodetect == AUTODETECT_OFF)
        add_note(check->notes, "a GPU has no Cores=, so Slurm pairs it with any core");
    if (no_place)
        add_note(check->notes, "hwloc does not say which socket a GPU is on, so any passes");
    if (no_links)
        add_note(check->notes, "the NVLinks are unknown, so the counts in Links= are not checked");
    if (old_key)
        add_note(check->notes,
                 "CPUs= is the deprecated name of Cores=, and takes core numbers too");
}

bool gres_check(const struct machine *machine, const struct gres_file *file, json_t *findings,
                json_t *notes, char why[WHY_BYTES])
{
    bool has_cores = false;
    for (int i = 0; i < file->count; i++)
        has_cores |= file->entries[i].cores_key != nullptr;
    if ((has_cores && !sockets_can_number(machine, notes, why)) ||
        !gres_can_describe(machine, notes, why))
        return false;
    struct check check = {.machine = machine, .file = file, .findings = findings, .notes = notes};
    for (int i = 0; i < file->count; i++)
        check_entry(&check, &file->entries[i]);
    check_unlisted(&check);
    note_unchecked(&check);
    return true;
}
