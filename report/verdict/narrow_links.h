/* PCIe links that are narrow or slow on all their like, so that no comparison shows them. */
#ifndef MESHBW_VERDICT_NARROW_LINKS_H
#define MESHBW_VERDICT_NARROW_LINKS_H

#include "report/verdict/judge.h"

/* After judge_inventory(), which names the ones that differ from their like. */
void judge_narrow_links(struct judge *judge);

#endif
