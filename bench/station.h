/* What a worker holds for its endpoint: the device, transports, buffers and connections. */
#ifndef MESHBW_STATION_H
#define MESHBW_STATION_H

#include "bench/message.h"

struct station_transport {
    const struct transport_ops *ops;
    void *instance; /* NULL until opened */
    struct buffer_pair host;
    int team_size; /* of the multicast team that it is bound to, or 0 */
};

struct station {
    struct device device;
    const struct memory_ops *memory_ops; /* NULL when the endpoint is host memory */
    void *memory;
    struct buffer_pair buffers; /* on the device */
    int slot;
    char nics[NIC_LIST_BYTES];
    int mailbox; /* -1 until opened */
    struct station_transport transports[MAX_PLUGINS];
    int peer_count;
    struct peer *peers[MAX_PEERS];
};

void station_inspect(const struct station *station, const struct inspect_order *order,
                     struct inspection *out);
bool station_open(struct station *station, const struct command *command, bool in_driver,
                  struct opened *out, struct error *error);
bool station_describe(struct station *station, const struct describe_order *order, struct card *out,
                      struct error *error);
bool station_attach(struct station *station, const struct attach_order *order, struct error *error);
bool station_connect(struct station *station, struct connect_order *order, struct connect_step *out,
                     struct error *error);
bool station_prepare(struct station *station, const struct exchange_order *order,
                     bool *needs_compiling, struct error *error);
void station_exchange(struct station *station, const struct exchange_order *order,
                      struct exchange_answer *out, struct error *error);
/* NULL if it is not connected. */
struct peer *station_peer(const struct station *station, int id);
void station_disconnect(struct station *station);
void station_close(struct station *station);

#endif
