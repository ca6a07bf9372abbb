#include "bench/patterns/racks.h"

#include "bench/patterns/draw.h"

/* An endpoint that is in several groups of the kind goes with the first. */
static uint32_t racks_of_kind(const struct groups *groups, enum group_kind kind,
                              uint32_t endpoint_count, uint32_t *rack_of)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < endpoint_count; i++)
        rack_of[i] = NO_RACK;
    for (const struct group *group = groups->items; group < groups->items + groups->count;
         group++) {
        bool is_new = false;
        for (uint32_t i = 0; group->kind == kind && group->level == 1 && i < group->member_count;
             i++)
            if (rack_of[group->members[i]] == NO_RACK) {
                rack_of[group->members[i]] = count;
                is_new = true;
            }
        count += is_new;
    }
    return count;
}

uint32_t racks_find(const struct groups *groups, uint32_t endpoint_count, uint32_t *rack_of)
{
    static const enum group_kind kinds[] = {GROUP_BLOCK, GROUP_SWITCH, GROUP_DOMAIN};
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        uint32_t count = racks_of_kind(groups, kinds[i], endpoint_count, rack_of);
        if (count > 1)
            return count;
    }
    return 0;
}
