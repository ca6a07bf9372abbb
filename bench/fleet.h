/* Rank 0's hold on every worker: setting them up, and replacing those that break. */
#ifndef MESHBW_FLEET_H
#define MESHBW_FLEET_H

#include "bench/control.h"
#include "bench/placement.h"
#include "report/pairs.h"
#include "report/why.h"

enum { NO_TRANSPORT = -1, MAX_DEAD_LINKS = 256 };

enum worker_state {
    WORKER_READY,
    WORKER_KILLED, /* fleet_revive() starts another */
    WORKER_DEAD,   /* its device cannot be opened */
};

struct fleet_worker {
    enum worker_state state;
    struct error cause; /* when dead */
    struct opened opened;
    int peer_count;
    uint16_t peers[MAX_PEERS]; /* connected */
};

static_assert(MAX_ENDPOINTS <= UINT16_MAX + 1, "a peer fits");

struct fleet_transport {
    const struct plugin *plugin;
    /* By endpoint; NULL until described. Where the transport did not open, the refusal has text. */
    struct site *sites;
    struct error *refusals;
};

struct fleet {
    const struct options *options;
    struct control *control;
    struct survey **surveys; /* by rank */
    struct placement placement;
    struct fleet_worker *workers; /* by endpoint */
    int transport_count;
    struct fleet_transport transports[MAX_PLUGINS]; /* best first */
    struct error unloaded;                          /* why a plugin is missing from them */
    struct attach_order buffers;
    bool both_ways;       /* connections are made for two flows at once */
    enum purpose purpose; /* of the connections */
    uint64_t serial;      /* of handshake steps */
    uint64_t flows_run;
    bool in_lockstep; /* the devices are, and their transport is the only one */
    struct breakdowns {
        int link_count;
        struct pair links[MAX_DEAD_LINKS]; /* of one hop, which failed when last tried */
        int whole_steps;                   /* that failed in a row */
        bool has_worked;
        int ruins;         /* workers lost before anything had */
    } breakdowns;          /* for lockstep.c */
    char fatal[WHY_BYTES]; /* has text once the run cannot go on */
};

/* Finds the endpoints, and loads no device. Free the fleet even after a failure. */
bool fleet_start(struct fleet *fleet, const struct options *options, struct control *control,
                 struct error *error);
/* Finds them anew, from the surveys of the first `rank_count` ranks alone. Before fleet_open(). */
bool fleet_place(struct fleet *fleet, int rank_count, struct error *error);
/* In this step and the next two, an endpoint that fails is dead, unless that stops the run. */
bool fleet_open(struct fleet *fleet, struct error *error);
/* Opens a transport on every worker, unless that was done. */
bool fleet_describe(struct fleet *fleet, int transport, struct error *error);
bool fleet_attach(struct fleet *fleet, const struct attach_order *buffers, struct error *error);
void fleet_free(struct fleet *fleet);

/* The caller sets the command's kind, size and timeout. One that another drives is not asked. */
void fleet_send(struct fleet *fleet, int endpoint, struct command *command);
/* As control_receive(). A worker that was lost is marked as killed. */
const struct reply *fleet_receive(struct fleet *fleet);

/* Kills these workers. A worker that is part of its driver ends the run instead. */
void fleet_kill(struct fleet *fleet, const int *endpoints, int count, const struct error *cause);
/* Replaces the killed workers. */
void fleet_revive(struct fleet *fleet);
void fleet_disconnect_all(struct fleet *fleet);
/* Drops the connections that were made for another, if a transport in use tells them apart. */
void fleet_set_purpose(struct fleet *fleet, enum purpose purpose);

/* Whether an end of the pair is dead, and if so why. */
bool fleet_has_lost(const struct fleet *fleet, struct pair pair, struct error *cause);
/* Empty for NO_TRANSPORT. */
const char *fleet_transport_name(const struct fleet *fleet, int transport);
/* Puts the endpoint's host and device before the text. */
void fleet_locate(const struct fleet *fleet, int endpoint, const struct error *error,
                  struct error *out);

static inline bool fleet_is_broken(const struct fleet *fleet)
{
    return fleet->fatal[0] != '\0';
}

#endif
