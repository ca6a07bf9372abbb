#include "report/verdict/networks.h"

#include <string.h>

#include "report/cause_words.h"

bool lay_to_network(const struct judge *judge, const struct evidence *evidence,
                    struct finding *finding)
{
    struct cause *cause = &finding->cause;
    const char *told = text_at(finding->fields, "cause");
    if (finding->kind != KIND_UNREACHABLE || !strstr(told, WORDS_NETWORK_DOWN))
        return false;
    size_t cells = 0;
    for (size_t i = 0; i < pair_set_size(evidence->pairs); i++) {
        struct clue clue = evidence->clues[i];
        if (clue.layer == cause->layer && clue.mark == MARK_GOOD)
            return false;
        cells += clue.layer == cause->layer && clue.mark != MARK_NONE;
    }
    uint32_t count = judge->parts.endpoint_count;
    cause->members = reallocate(cause->members, count, sizeof *cause->members);
    for (uint32_t i = 0; i < count; i++)
        cause->members[i] = i;
    cause->member_count = cause->avoid_count = count;
    cause->scope = SCOPE_FABRIC;
    cause->sides = 0; /* it explains no failure on another path */
    cause->cells = cells;
    cause->group = nullptr;
    cause->ambiguous = cause->partial = false;
    finding->message = format_text("None of the %zu pairs on the path %s gets through. From %s.",
                                   cells, finding->path, told);
    finding->next = "Check that network's addresses, routes and switches with the command quoted.";
    return true;
}
