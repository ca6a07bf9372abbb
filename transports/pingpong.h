/* The driving end's count of a ping-pong. Each ping is a word of the pattern, and is echoed. */
#ifndef MESHBW_PINGPONG_H
#define MESHBW_PINGPONG_H

#include <inttypes.h>

#include "kernels/pattern.h"
#include "transports/plugin.h"

struct pingpong {
    uint64_t next, end; /* messages */
    bool awaiting;      /* the echo of message `next` */
};

static inline void pingpong_start(struct pingpong *game, const struct batch *batch)
{
    *game = (struct pingpong){.next = batch->first, .end = batch->first + batch->count};
}

static inline uint64_t pingpong_serve(struct pingpong *game, const struct flow *flow)
{
    game->awaiting = true;
    return pattern_word(flow->key, game->next);
}

static inline bool pingpong_take_echo(struct pingpong *game, const struct flow *flow, uint64_t echo,
                                      struct error *error)
{
    game->awaiting = false;
    uint64_t sent = pattern_word(flow->key, game->next++);
    return echo == sent || fail(error, ERROR_CORRUPT,
                                "a ping of %016" PRIx64 " came back as %016" PRIx64, sent, echo);
}

#endif
