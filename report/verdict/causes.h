/*
 * Explains a set of bad cells with the fewest causes. It does not know what made a cell bad: the
 * caller marks them, as slow, failed or worse than before.
 */
#ifndef MESHBW_VERDICT_CAUSES_H
#define MESHBW_VERDICT_CAUSES_H

#include "report/verdict/parts.h"

enum mark {
    MARK_NONE,   /* not measured */
    MARK_GOOD,   /* speaks against a cause that would have spoiled it */
    MARK_UNSURE, /* too uncertain to speak either way */
    MARK_BAD,
    MARK_EXPLAINED, /* set by causes_find() */
};

/* A depth is how bad a cell is: ln(healthy / measured) in these units, so that factors add. */
enum { DEPTH_SCALE = 1000, MAX_LAYERS = 256 };

struct clue {
    int16_t depth;
    uint8_t mark : 3; /* enum mark */
    bool faint : 1;   /* bad, but it proves nothing unless a whole part is bad with it */
    uint8_t layer;    /* cells of one layer share hardware; a cause spoils its cells in a layer */
};

/* For what is simply right or wrong. */
static inline struct clue clue_of(bool bad, unsigned layer)
{
    return (struct clue){bad ? DEPTH_SCALE : 0, bad ? MARK_BAD : MARK_GOOD, false, (uint8_t)layer};
}

struct evidence {
    const struct pair_set *pairs; /* the run's, or parts->diagonal */
    struct clue *clues;           /* by the pair's number */
    int noise[MAX_LAYERS];        /* depths that differ by less are alike */
};

enum scope { SCOPE_LINK, SCOPE_ENDPOINT, SCOPE_HOST, SCOPE_GROUP, SCOPE_FABRIC };

/* The cells that leave a cause's members, those that reach them, and those among them. */
enum side { SIDE_OUT = 1, SIDE_IN = 2, SIDE_INSIDE = 4, SIDES_ACROSS = SIDE_OUT | SIDE_IN };

enum { MOST_SAMPLES = 15 };

struct cause {
    enum scope scope;
    unsigned layer;
    unsigned sides;    /* a link has SIDE_OUT, from its first member, and maybe SIDE_IN */
    uint32_t *members; /* ascending, but [src, dst] for a link */
    uint32_t member_count;
    /* A fabric's members come in two ascending runs: leaving out the first run avoids the fault. */
    uint32_t avoid_count;
    const struct group *group; /* the parts'; NULL unless it is a named group */
    size_t cells;              /* that it explains */
    bool partial;              /* it spoils only some of its members' cells */
    bool ambiguous;            /* another cause fits as well */
    uint32_t sample_count;
    struct pair samples[MOST_SAMPLES]; /* of its cells; the first is of middle depth */
};

struct cause_list {
    struct cause *items;
    size_t count;
};

/* Time is linear in the pairs. It changes the bad clues. */
struct cause_list causes_find(const struct parts *parts, const struct evidence *evidence);
void causes_free(struct cause_list *list);

bool cause_has_member(const struct cause *cause, uint32_t endpoint);
/* Whether the cause lies on this pair's way. */
bool cause_covers(const struct cause *cause, struct pair pair);

#endif
