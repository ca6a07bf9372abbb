/* One machine's GPUs and NICs, and where they lie. */
#ifndef MESHBW_TOPO_MACHINE_H
#define MESHBW_TOPO_MACHINE_H

#include <hwloc.h>
#include <jansson.h>

#include "report/why.h"
#include "transports/nearest_nic.h"
#include "transports/plugin.h"

enum { VENDOR_MELLANOX = 0x15b3 };
enum { MAX_PORTS = 512, SET_TEXT_BYTES = 8192, DISTANCE_BYTES = 16 };

/* A GPU, or a port of an RDMA device. */
struct part {
    char name[80];
    char model[96];
    char pci[16];       /* empty off the PCI bus */
    hwloc_obj_t object; /* NULL if hwloc does not have it */
    hwloc_obj_t home;   /* the CPUs and memory that it hangs from */
    struct pci_place place;
};

struct gpu {
    struct part part;
    char file[32];    /* its device file */
    bool file_known;  /* from the driver; else assumed from PCI order */
    bool named;       /* the driver gave its model, and not the PCI database */
    bool hidden;      /* on the bus, but the driver does not show it to this process */
    bool links_known; /* the next two */
    int switch_links;
    int direct_links[MAX_DEVICES]; /* to each GPU */
    int nic;                       /* -1 for none */
    bool by_data_direct;           /* it reaches that NIC so */
};

struct nic {
    struct part part;
    char port[80]; /* as transports name it: mlx5_0:1 */
    bool down;
    bool usable;             /* on this machine: a transport takes it */
    struct part data_direct; /* the function through which it reaches GPUs; no object without */
};

struct machine {
    hwloc_topology_t topology;
    const char *file; /* the XML; NULL for this machine */
    char host[256];   /* empty if unknown */
    int gpu_count, nic_count;
    bool has_lost_gpu;            /* that the driver lists with no address */
    struct gpu gpus[MAX_DEVICES]; /* in PCI order */
    struct nic nics[MAX_PORTS];   /* by name */
    json_t *notes;                /* texts: what is unknown, and why */
};

/* `file` is hwloc XML, or NULL for this machine. NULL on failure. */
struct machine *machine_open(const char *file, char why[WHY_BYTES]);
void machine_close(struct machine *machine);

/* -1 if no GPU has this address. */
int machine_find_gpu(const struct machine *machine, const char *pci);
int machine_hidden_gpus(const struct machine *machine);
/* 0 where none is known. */
int machine_nvlinks(const struct machine *machine, int a, int b);

/* Between two parts, GPUs before NICs: X, NV#, PIX, PXB, PHB, NODE, SYS, or ? if unknown. */
const char *machine_distance(const struct machine *machine, int a, int b, char out[DISTANCE_BYTES]);

__attribute__((format(printf, 2, 3))) void add_note(json_t *notes, const char *format, ...);

/* "0-3,8". The text lasts to the end of the caller's block. */
#define SET_TEXT(set) set_text(set, (char[SET_TEXT_BYTES]){0})

static inline const char *set_text(hwloc_const_bitmap_t set, char out[SET_TEXT_BYTES])
{
    hwloc_bitmap_list_snprintf(out, SET_TEXT_BYTES, set);
    return out;
}

#endif
