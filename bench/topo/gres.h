/* Slurm's gres.conf: writing its GPU lines, reading them, and checking them against a machine. */
#ifndef MESHBW_TOPO_GRES_H
#define MESHBW_TOPO_GRES_H

#include "bench/topo/machine.h"

enum { LINKS_TEXT_BYTES = MAX_DEVICES * 12, TYPE_BYTES = 96 };

/* One device file of a line that is about this node's GPUs. */
struct gres_entry {
    const char *path;
    size_t line;
    char *file;
    char *type;            /* NULL if not given */
    bool whole_gpu;        /* and not a share of one: mps, shard or a MIG instance */
    bool lists_gpu;        /* Name=gpu */
    const char *cores_key; /* "Cores" or "CPUs"; NULL if neither is given */
    hwloc_bitmap_t cores;
    int link_count; /* 0 if not given */
    int links[MAX_DEVICES];
};

enum autodetect { AUTODETECT_OFF, AUTODETECT_NVIDIA, AUTODETECT_NVML };

struct gres_file {
    enum autodetect autodetect; /* as it applies to this node */
    bool has_other_nodes;
    json_t *paths; /* of the file, then of those that it includes */
    int count;
    struct gres_entry *entries;
};

/* Keeps the lines that apply to `host`, which is empty if unknown. Free `out` even on failure. */
bool gres_read(const char *path, const char *host, struct gres_file *out, char why[WHY_BYTES]);
void gres_free(struct gres_file *file);

bool gres_write(FILE *out, const struct machine *machine, char why[WHY_BYTES]);

/* Adds {"file", "line", "message"} to `findings` for each disagreement, and texts to `notes`. */
bool gres_check(const struct machine *machine, const struct gres_file *file, json_t *findings,
                json_t *notes, char why[WHY_BYTES]);

/* What writing and checking share. */

/* Fails where some GPUs are hidden or lost. Adds notes on what is assumed. */
bool gres_can_describe(const struct machine *machine, json_t *notes, char why[WHY_BYTES]);
/* The cores of the GPU's socket; all cores if it has no one socket. The caller frees them. */
hwloc_bitmap_t gres_cores(const struct machine *machine, const struct gpu *gpu);
/* These two are what AutoDetect=nvml finds, which counts no link through a switch. */
const char *gres_links(const struct machine *machine, int gpu, char out[LINKS_TEXT_BYTES]);
const char *gres_type(const struct gpu *gpu, char out[TYPE_BYTES]);

#endif
