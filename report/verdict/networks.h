/* A transport's word that a whole network is down, which the cells of two hosts cannot show. */
#ifndef MESHBW_VERDICT_NETWORKS_H
#define MESHBW_VERDICT_NETWORKS_H

#include "report/verdict/judge.h"

/*
 * Makes the finding one about the fabric, if the cell that it quotes says so and no pair of its
 * class got through. Returns whether it did: the class's other causes are then the same one.
 */
bool lay_to_network(const struct judge *judge, const struct evidence *evidence,
                    struct finding *finding);

#endif
