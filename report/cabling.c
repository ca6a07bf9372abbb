#include "report/cabling.h"

#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/cabling_state.h"
#include "report/hostlist.h"
#include "report/json_nest.h"
#include "report/table.h"

enum { MAX_CABLES = 1 << 19 };
static const struct table_column columns[COLUMN_COUNT] = {
    [HOST] = {"host|hostname|node", true},
    [DEVICE] = {"device|nic", false},
    [RAIL] = {"rail", false},
    [SWITCH] = {"switch|switch name", false},
    [PORT] = {"port|switch port", false},
};

static int line_of(const json_t *cable)
{
    return (int)json_integer_value(json_array_get(cable, LINE));
}

static json_t *shared_text(const struct cabling *cabling, const char *text)
{
    char *key = fold_name(text);
    if (!json_object_get(cabling->spellings, key))
        json_object_set_new_nocheck(cabling->spellings, key, run_text(text));
    json_t *shared = json_object_get(cabling->spellings, key);
    free(key);
    return shared;
}

static bool same_in(const json_t *a, const json_t *b, size_t column)
{
    return json_array_get(a, column) == json_array_get(b, column);
}

static bool add_to_host(const struct cabling *cabling, const struct table *table, json_t *cable,
                        char why[WHY_BYTES])
{
    char *host = fold_name(table_text(table, HOST)),
         *device = device_key(table_text(table, DEVICE));
    json_t *devices = object_at(cabling->hosts, host);
    const json_t *earlier = json_object_get(devices, device);
    if (!earlier)
        json_object_set_nocheck(devices, device, cable);
    free(host);
    free(device);
    return !earlier ||
           (same_in(earlier, cable, RAIL) && same_in(earlier, cable, SWITCH) &&
            same_in(earlier, cable, PORT)) ||
           table_fail(table, why, "%s%s%s has another cable on line %d; give each device one row",
                      text_of(cable, HOST), *text_of(cable, DEVICE) ? " " : "",
                      text_of(cable, DEVICE), line_of(earlier));
}

/* A host's devices may share a port, as two GPUs do behind one NIC. */
static bool add_to_switch(const struct cabling *cabling, const struct table *table, json_t *cable,
                          char why[WHY_BYTES])
{
    char *key = format_text("%s\n%s", text_of(cable, SWITCH), text_of(cable, PORT));
    const json_t *earlier = json_object_get(cabling->plugged, key);
    if (!earlier)
        json_object_set(cabling->plugged, key, cable);
    free(key);
    return !earlier || same_in(earlier, cable, HOST) ||
           table_fail(table, why, "switch %s port %s already has %s, on line %d; correct one row",
                      text_of(cable, SWITCH), text_of(cable, PORT), text_of(earlier, HOST),
                      line_of(earlier));
}

static bool read_cable(const struct cabling *cabling, const struct table *table,
                       char why[WHY_BYTES])
{
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        if (strlen(table_text(table, column)) > MAX_NAME_BYTES)
            return table_fail(table, why, "a name is longer than %d bytes", MAX_NAME_BYTES);
    bool has_port = *table_text(table, PORT);
    if (!*table_text(table, HOST))
        return table_fail(table, why, "the row has no host; repeat it in every row");
    if (!*table_text(table, SWITCH) && (table_has(table, SWITCH) || has_port))
        return table_fail(table, why, "the row has no switch; name it, or remove the row");
    if (!*table_text(table, SWITCH) && !*table_text(table, RAIL))
        return table_fail(table, why, "the row has neither a switch nor a rail");
    json_t *cable = json_array();
    for (size_t column = 0; column < COLUMN_COUNT; column++)
        json_array_append(cable, shared_text(cabling, table_text(table, column)));
    json_array_append_new(cable, json_integer((json_int_t)table_line(table)));
    bool added = add_to_host(cabling, table, cable, why) &&
                 (!has_port || add_to_switch(cabling, table, cable, why));
    json_decref(cable);
    return added;
}

static bool read_cables(const struct cabling *cabling, struct table *table, char why[WHY_BYTES])
{
    enum read_step step;
    size_t count = 0;
    while ((step = table_next(table, why)) == READ_MORE) {
        if (count++ == MAX_CABLES)
            return table_fail(table, why, "there are more than %d cables", MAX_CABLES);
        if (!read_cable(cabling, table, why))
            return false;
    }
    return step == READ_END &&
           (count || table_fail(table, why, "there is no row below the header"));
}

struct cabling *cabling_read(struct lines *lines, char why[WHY_BYTES])
{
    const struct table_format format = {columns, COLUMN_COUNT, .typed_by_hand = true};
    struct table *table = table_start(lines, &format, why);
    if (!table)
        return nullptr;
    struct cabling *cabling = allocate(1, sizeof *cabling);
    *cabling =
        (struct cabling){copy_text(table_path(table)), json_object(), json_object(), json_object()};
    bool read = read_cables(cabling, table, why);
    table_close(table);
    if (read)
        return cabling;
    cabling_free(cabling);
    return nullptr;
}

void cabling_free(struct cabling *cabling)
{
    if (!cabling)
        return;
    free(cabling->path);
    json_decref(cabling->hosts);
    json_decref(cabling->plugged);
    json_decref(cabling->spellings);
    free(cabling);
}
