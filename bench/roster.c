#include "bench/roster.h"

#include <string.h>

void roster_expect(struct roster *roster, int rank, double now)
{
    struct roster_entry *entry = &roster->ranks[rank];
    if (!entry->owed && !entry->called)
        entry->since = now;
    entry->owed++;
    roster->owed++;
}

void roster_hear(struct roster *roster, int rank, double now)
{
    struct roster_entry *entry = &roster->ranks[rank];
    roster->called -= entry->called;
    entry->called = false;
    entry->since = now;
}

void roster_settle(struct roster *roster, int rank)
{
    roster->ranks[rank].owed--;
    roster->owed--;
}

static void call(struct roster *roster, int rank, const struct notice *notice, double now)
{
    struct roster_entry *entry = &roster->ranks[rank];
    wire_post(roster->wire, rank, &notice->envelope);
    if (entry->called)
        return;
    entry->called = true;
    entry->since = now;
    roster->called++;
}

void roster_call_all(struct roster *roster, const struct notice *notice, double now)
{
    for (int rank = 1; rank < roster->rank_count; rank++)
        call(roster, rank, notice, now);
}

void roster_ping(struct roster *roster, double heard_by, double now)
{
    struct notice ping = notice_of(COMMAND_PING, 0, 0);
    for (int rank = 1; rank < roster->rank_count; rank++) {
        const struct roster_entry *entry = &roster->ranks[rank];
        if (entry->owed && !entry->called && entry->since < heard_by)
            call(roster, rank, &ping, now);
    }
}

static bool is_absent(const struct roster *roster, int rank, double called_by)
{
    return roster->ranks[rank].called && roster->ranks[rank].since <= called_by;
}

struct absence roster_absence(const struct roster *roster, double called_by)
{
    struct absence absence = {0};
    for (int rank = 1; rank < roster->rank_count; rank++)
        if (is_absent(roster, rank, called_by) &&
            (!absence.count++ || roster->ranks[rank].since < roster->ranks[absence.first].since))
            absence.first = rank;

    int on_host = 0, absent_on_host = 0;
    for (int rank = 0; absence.count && rank < roster->rank_count; rank++)
        if (strcmp(wire_host(roster->wire, rank), wire_host(roster->wire, absence.first)) == 0) {
            on_host++;
            absent_on_host += is_absent(roster, rank, called_by);
        }
    absence.one_host = absent_on_host == absence.count;
    absence.whole_host = absence.count && absence.one_host && absent_on_host == on_host;
    return absence;
}

void absence_describe(const struct absence *absence, const struct wire *wire, struct error *out)
{
    int others = absence->count - 1;
    char more[192] = "";
    if (others && absence->one_host)
        snprintf(more, sizeof more, ", as did %d more there", others);
    else if (others)
        snprintf(more, sizeof more,
                 ", as did %d more, not all there; check the network that MPI uses, also at %s",
                 others, wire_host(wire, 0));
    fail(out, ERROR_TIMEOUT, "rank %d on %s stopped answering%s", absence->first,
         wire_host(wire, absence->first), more);
}
