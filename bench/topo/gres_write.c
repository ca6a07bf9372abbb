#include <ctype.h>

#include "bench/topo/gres.h"
#include "bench/topo/show.h"
#include "bench/topo/sockets.h"
#include "report/alloc.h"

bool gres_can_describe(const struct machine *machine, json_t *notes, char why[WHY_BYTES])
{
    if (machine->has_lost_gpu)
        return explain(why, "the driver has lost a GPU, and gres.conf is about all; 'meshbw topo' "
                            "names it. Reset or replace it first");
    int hidden = machine_hidden_gpus(machine);
    if (hidden)
        return explain(why,
                       "the driver shows this process %d of the machine's %d GPUs, and gres.conf "
                       "is about all; run outside a job or container, without CUDA_VISIBLE_DEVICES",
                       machine->gpu_count - hidden, machine->gpu_count);
    bool assumed = false, split = false;
    for (const struct gpu *gpu = machine->gpus; gpu < machine->gpus + machine->gpu_count; gpu++) {
        hwloc_bitmap_t part = sockets_part_near(machine, gpu);
        assumed |= !gpu->file_known;
        split |= part != nullptr;
        hwloc_bitmap_free(part);
    }
    if (assumed)
        add_note(notes, "/dev/nvidiaN is taken to follow PCI order, which not every machine keeps; "
                        "'nvidia-smi -q' gives each GPU's Minor Number");
    if (split)
        add_note(notes, "a socket has several NUMA nodes. Cores= must be a whole socket, and "
                        "AutoDetect finds less, unless slurm.conf has "
                        "SlurmdParameters=numa_node_as_socket");
    return true;
}

hwloc_bitmap_t gres_cores(const struct machine *machine, const struct gpu *gpu)
{
    hwloc_bitmap_t cores = sockets_cores_near(machine, gpu->part.home->complete_cpuset);
    if (sockets_are_whole(machine, cores))
        return cores;
    hwloc_bitmap_free(cores);
    return sockets_all_cores(machine);
}

const char *gres_links(const struct machine *machine, int gpu, char out[LINKS_TEXT_BYTES])
{
    int used = 0;
    for (int peer = 0; peer < machine->gpu_count; peer++)
        used += snprintf(out + used, LINKS_TEXT_BYTES - used, "%s%d", peer ? "," : "",
                         peer == gpu ? -1 : machine->gpus[gpu].direct_links[peer]);
    return out;
}

const char *gres_type(const struct gpu *gpu, char out[TYPE_BYTES])
{
    snprintf(out, TYPE_BYTES, "%s", gpu->part.model);
    for (char *c = out; *c; c++)
        *c = isalnum((unsigned char)*c) || strchr("-.()", *c) ? (char)tolower(*c) : '_';
    return out;
}

/* Slurm wants each of these on every line or on none. */
struct columns {
    bool type, cores, links;
};

static struct columns choose_columns(const struct machine *machine)
{
    struct columns columns = {.type = true, .links = machine->gpu_count > 1};
    hwloc_bitmap_t all = sockets_all_cores(machine);
    for (const struct gpu *gpu = machine->gpus; gpu < machine->gpus + machine->gpu_count; gpu++) {
        hwloc_bitmap_t cores = gres_cores(machine, gpu);
        columns.type &= gpu->named;
        columns.cores |= !hwloc_bitmap_isequal(cores, all);
        columns.links &= gpu->links_known;
        hwloc_bitmap_free(cores);
    }
    hwloc_bitmap_free(all);
    return columns;
}

/* Slurm matches each line to a type and count of the node's Gres=. */
static void write_slurm_setting(FILE *out, const struct machine *machine, bool typed)
{
    json_t *counts = allocated(json_object()), *count;
    for (const struct gpu *gpu = machine->gpus; gpu < machine->gpus + machine->gpu_count; gpu++) {
        char text[TYPE_BYTES];
        const char *type = typed ? gres_type(gpu, text) : "";
        json_int_t before = json_integer_value(json_object_get(counts, type));
        json_object_set_new(counts, type, json_integer(before + 1));
    }
    const char *type, *separator = "# in slurm.conf: Gres=";
    json_object_foreach(counts, type, count)
    {
        fprintf(out, "%sgpu:%s%s%d", separator, type, typed ? ":" : "",
                (int)json_integer_value(count));
        separator = ",";
    }
    fputc('\n', out);
    json_decref(counts);
}

static void write_line(FILE *out, const struct machine *machine, int index, struct columns columns)
{
    const struct gpu *gpu = &machine->gpus[index];
    fputs("Name=gpu", out);
    if (columns.type)
        fprintf(out, " Type=%s", gres_type(gpu, (char[TYPE_BYTES]){0}));
    fprintf(out, " File=%s", gpu->file);
    if (columns.cores) {
        hwloc_bitmap_t cores = gres_cores(machine, gpu);
        fprintf(out, " Cores=%s", SET_TEXT(cores));
        hwloc_bitmap_free(cores);
    }
    if (columns.links)
        fprintf(out, " Links=%s", gres_links(machine, index, (char[LINKS_TEXT_BYTES]){0}));
    fputc('\n', out);
}

bool gres_write(FILE *out, const struct machine *machine, char why[WHY_BYTES])
{
    if (!machine->gpu_count)
        return explain(why, "%s has no GPU to write gres.conf lines for",
                       machine->file ? machine->file : "this machine");
    json_t *notes = allocated(json_array());
    bool able = sockets_can_number(machine, notes, why) && gres_can_describe(machine, notes, why);
    if (able) {
        struct columns columns = choose_columns(machine);
        if (!columns.cores)
            add_note(notes, "no Cores=, since no socket is known to be nearer a GPU than another");
        if (!columns.links && machine->gpu_count > 1)
            add_note(notes, "no Links=, since the NVLinks are unknown");
        show_lines(out, "# ", notes);
        write_slurm_setting(out, machine, columns.type);
        for (int i = 0; i < machine->gpu_count; i++)
            write_line(out, machine, i, columns);
    }
    json_decref(notes);
    return able;
}
