/* A Pod's shape, and the cables that its run says nothing of. */
#include "report/verdict/wording.h"

enum { MOST_NAMED = 4 };
/* GB/s: a GW-Link port has 100 Gb/s. */
static const double GW_PORT_RATE = 12.5;

struct sheet {
    const struct judge *judge;
    json_t *cables;
};

static void list_cable(const struct sheet *sheet, struct pair ends, bool is_gateway,
                       const char *why)
{
    json_array_append_new(sheet->cables,
                          json_pack("{s[ii] ss ss}", "endpoints", (int)ends.src, (int)ends.dst,
                                    "path", is_gateway ? PATH_GW_LINK : PATH_IPU_LINK, "why", why));
}

/* Sets `most` to the GB/s that it was seen to carry one way. */
static bool was_tried(const struct run *run, const struct cable *cable, double *most)
{
    bool tried = false;
    for (uint32_t t = 0; t < run->test_count; t++) {
        const struct run_test *test = run->tests[t];
        double ways[2] = {0};
        for (unsigned i = 0; i < 2 * cable->width && !test->within_endpoint; i++) {
            struct pair pair = cable_pair(cable, i);
            const struct cell *cell = run_cell(run, test, pair.src, pair.dst);
            tried |= cell && (cell->status == CELL_OK || cell_status_is_fault(cell->status));
            if (cell && cell->status == CELL_OK && test->unit == UNIT_GBPS && !test_is_loaded(test))
                ways[i % 2] += cell->value;
        }
        *most = fmax(*most, fmax(ways[0], ways[1]));
    }
    return tried;
}

static void list_routed(const struct sheet *sheet)
{
    const struct pod *pod = sheet->judge->pod;
    /* Otherwise both ports of an IPU-Machine lead to the same peers, and Poplar chooses. */
    bool ports_lead_apart = pod->routed.racks > 2 && !pod->routed.switched;
    size_t count;
    struct cable *cables = pod_cables(pod, &count);
    for (const struct cable *cable = cables; cable < cables + count; cable++) {
        double most = 0;
        if (!was_tried(sheet->judge->run, cable, &most))
            list_cable(sheet, cable->ends, cable->is_gateway, "no cell joins their two ends");
        else if (cable->is_gateway && !ports_lead_apart && most <= GW_PORT_RATE)
            list_cable(sheet, cable->ends, true,
                       "each IPU-Machine has two, and one alone could have carried its data");
    }
    free(cables);
}

static void list_loops(const struct sheet *sheet)
{
    const struct pod *pod = sheet->judge->pod;
    for (uint32_t ipu = 0; !pod->routed.torus && ipu < sheet->judge->run->endpoint_count; ipu++) {
        struct pair ends = {ipu, ipu + pod->routed.size - 2};
        if (pod_closes_loop(pod, ends))
            list_cable(sheet, ends, false, "a mesh uses no loop cables, if any are fitted");
    }
}

/* One line for each reason. */
static void note_cables(struct judge *judge, const json_t *cables)
{
    json_t *reasons = json_object();
    for (size_t first = 0; first < json_array_size(cables); first++) {
        const char *why = text_at(json_array_get(cables, first), "why");
        if (json_object_get(reasons, why))
            continue;
        number_name(reasons, why);
        char *names = nullptr;
        size_t count = 0;
        for (size_t i = first; i < json_array_size(cables); i++) {
            const json_t *cable = json_array_get(cables, i);
            const json_t *ends = json_object_get(cable, "endpoints");
            if (strcmp(text_at(cable, "why"), why) != 0 || count++ >= MOST_NAMED)
                continue;
            char *name = wording_pair(
                judge, (struct pair){(uint32_t)json_integer_value(json_array_get(ends, 0)),
                                     (uint32_t)json_integer_value(json_array_get(ends, 1))});
            append_text(&names, ", ", "%s", name);
            free(name);
        }
        if (count > MOST_NAMED)
            append_text(&names, " and ", "%zu more", count - MOST_NAMED);
        judge_skip(judge, format_text("the cables from %s", names), why);
        free(names);
    }
    json_decref(reasons);
}

json_t *judge_pod_coverage(struct judge *judge)
{
    static const char *const shapes[] = {[SHAPE_MESH] = "mesh", [SHAPE_TORUS] = "torus"};
    const struct pod *pod = judge->pod;
    struct sheet sheet = {judge, json_array()};
    list_routed(&sheet);
    list_loops(&sheet);
    note_cables(judge, sheet.cables);
    if (pod->routed.racks == 1 &&
        *text_at(json_object_get(judge->run->about, "options"), "gw_topology"))
        judge_skip(judge, copy_text("the GW-Link cables"),
                   "the run had one rack; start it with poprun on all of them");
    return json_pack("{si si ss ss? so}", "racks", (int)pod->routed.racks, "ipus_in_rack",
                     (int)pod->routed.size, "declared",
                     shapes[pod->declared.torus ? SHAPE_TORUS : SHAPE_MESH], "measured",
                     shapes[pod->measured], "unexercised", sheet.cables);
}
