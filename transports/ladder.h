/*
 * How IPUs are wired; pure, and shared with the verdict. Each rack is a ladder: IPUs 2r and 2r + 1
 * are rung r, and the rails join i to i + 2. GW-Links join like places of different racks.
 */
#ifndef MESHBW_LADDER_H
#define MESHBW_LADDER_H

/* Stored runs hold these, so they never change. */
#define PATH_IPU_LINK "ipu-link"
#define PATH_GW_LINK "gw-link"

enum { IPUS_PER_MACHINE = 4 };

/* IPUs are numbered through the racks. */
struct ladder {
    unsigned size;  /* IPUs in a rack, which is an IPU-Link domain; a power of two */
    unsigned racks; /* likewise */
    bool torus;     /* loop cables join each rail's ends */
    bool switched;  /* every rack is one hop from every other; else they form a ring */
};

static inline unsigned ladder_gap(unsigned a, unsigned b, unsigned length, bool is_ring)
{
    unsigned gap = a > b ? a - b : b - a;
    return is_ring && 2 * gap > length ? length - gap : gap;
}

static inline unsigned ladder_rail_hops(const struct ladder *ladder, unsigned a, unsigned b)
{
    return ladder_gap(a % ladder->size / 2, b % ladder->size / 2, ladder->size / 2, ladder->torus);
}

static inline unsigned ladder_rung_hops(const struct ladder *ladder, unsigned a, unsigned b)
{
    return (a % ladder->size ^ b % ladder->size) & 1;
}

static inline unsigned ladder_gw_hops(const struct ladder *ladder, unsigned a, unsigned b)
{
    unsigned gap = ladder_gap(a / ladder->size, b / ladder->size, ladder->racks, true);
    return ladder->switched ? gap > 0 : gap;
}

/* On a shortest route. */
static inline unsigned ladder_hops(const struct ladder *ladder, unsigned a, unsigned b)
{
    return ladder_rail_hops(ladder, a, b) + ladder_rung_hops(ladder, a, b) +
           ladder_gw_hops(ladder, a, b);
}

#endif
