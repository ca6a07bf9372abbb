#include "bench/patterns/flows_file.h"

#include <string.h>

#include "report/figure.h"
#include "report/table.h"

enum column { SRC, DST, TURN, COLUMN_COUNT };

static const struct table_column columns[COLUMN_COUNT] = {
    [SRC] = {"src|source|from", true},
    [DST] = {"dst|destination|to", true},
    [TURN] = {"turn|round", false},
};

/* Whether `text` is the host, with or without its domain, and then maybe the device. */
static bool names(const char *text, const struct run_endpoint *endpoint)
{
    size_t length = strcspn(text, " :/");
    const char *device = text + length + strspn(text + length, " :/");
    return !strncasecmp(text, endpoint->host, length) && strchr(".", endpoint->host[length]) &&
           (!*device || !strcasecmp(device, endpoint->device));
}

static bool read_endpoint(struct table *table, enum column column, const struct run *run,
                          uint32_t *out, char why[WHY_BYTES])
{
    const char *text = table_text(table, column);
    uint64_t id = 0;
    uint32_t matches = figure_read_whole(text, run->endpoint_count - 1, &id);
    for (uint32_t i = 0, is_id = matches; !is_id && i < run->endpoint_count; i++)
        if (names(text, &run->endpoints[i]) && !matches++)
            id = i;
    *out = (uint32_t)id;
    if (matches > 1)
        return table_fail(table, why,
                          "'%.80s' fits %u endpoints; name one, as in '%.80s %s', or give its id",
                          text, matches, run->endpoints[id].host, run->endpoints[id].device);
    return matches || table_fail(table, why,
                                 "'%.80s' is no endpoint of this job; give an id from 0 to %u, or "
                                 "a host and device as --dry-run lists them",
                                 text, run->endpoint_count - 1);
}

static bool read_flow(struct table *table, const struct run *run, uint16_t *turns,
                      char why[WHY_BYTES])
{
    struct pair pair;
    uint64_t turn = 1;
    if (!read_endpoint(table, SRC, run, &pair.src, why) ||
        !read_endpoint(table, DST, run, &pair.dst, why))
        return false;
    const char *text = table_text(table, TURN);
    if (table_has(table, TURN) && !(figure_read_whole(text, RUN_MOST_TURNS, &turn) && turn))
        return table_fail(table, why, "the turn is '%.80s'; give a whole number from 1 to %d", text,
                          RUN_MOST_TURNS);
    if (pair.src == pair.dst)
        return table_fail(table, why, "endpoint %u sends to itself; remove the row", pair.src);
    size_t number = pair_set_find(&run->pairs, pair);
    if (number == NO_PAIR)
        return table_fail(table, why, "--peers leaves this pair out; leave --peers out");
    if (turns[number])
        return table_fail(table, why, "%u to %u has a row already; a file may list a pair once",
                          pair.src, pair.dst);
    turns[number] = (uint16_t)turn;
    return true;
}

bool flows_file_read(const char *path, const struct run *run, uint16_t *turns, char why[WHY_BYTES])
{
    struct table_format format = {
        .columns = columns, .column_count = COLUMN_COUNT, .typed_by_hand = true};
    struct table *table = table_open(path, &format, why);
    if (!table)
        return false;
    size_t rows = 0;
    enum read_step step;
    while ((step = table_next(table, why)) == READ_MORE && read_flow(table, run, turns, why))
        rows++;
    table_close(table);
    return step == READ_END &&
           (rows || explain(why, "%.300s has no flow under its header; add rows of src,dst", path));
}
