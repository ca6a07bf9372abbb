#include "transports/hccs/outage.h"

#include <stdlib.h>

enum { MEMORY_SECONDS = 60 }; /* so that a soak sees a network come back */

struct outage *outage_for(struct outage **list, int host)
{
    while (*list && (*list)->host != host)
        list = &(*list)->next;
    if (!*list && (*list = calloc(1, sizeof **list)))
        (*list)->host = host;
    return *list;
}

static bool has_failed(const struct outage *outage, int peer)
{
    for (int i = 0; i < outage->failed_count; i++)
        if (outage->failed_peers[i] == peer)
            return true;
    return false;
}

void outage_note_failure(struct outage *outage, int peer, const char *evidence)
{
    if (!has_failed(outage, peer)) {
        outage->failed_peers[1] = outage->failed_peers[0];
        outage->failed_peers[0] = peer;
        outage->failed_count += outage->failed_count < 2;
    }
    outage->failed_at = time(nullptr);
    snprintf(outage->evidence, sizeof outage->evidence, "%s", evidence);
}

bool outage_covers(const struct outage *outage, int peer)
{
    return time(nullptr) - outage->failed_at < MEMORY_SECONDS &&
           (has_failed(outage, peer) || (outage->failed_count == 2 && !outage->has_worked));
}

void outages_free(struct outage *list)
{
    for (struct outage *next; list; list = next) {
        next = list->next;
        free(list);
    }
}
