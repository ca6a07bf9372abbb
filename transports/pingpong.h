/* The driving end's count of a ping-pong. Each ping is a word of the pattern, and is echoed. */
#ifndef MESHBW_PINGPONG_H
#define MESHBW_PINGPONG_H

#include <inttypes.h>
#include <time.h>

#include "kernels/pattern.h"
#include "transports/plugin.h"

enum { WRONG_ECHO_SECONDS = 2 };

struct pingpong {
    uint64_t next, end; /* messages */
    bool awaiting;      /* the echo of message `next` */
    time_t wrong_since; /* when the echo became neither the last one nor the right one */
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

/*
 * For a word that is watched in memory. A software device or memcpy() may be seen half way through
 * it, at either end. That soon mends itself.
 */
static inline bool pingpong_echo_is_final(struct pingpong *game, const struct flow *flow,
                                          uint64_t echo)
{
    bool right = echo == pattern_word(flow->key, game->next);
    if (right || !game->wrong_since)
        game->wrong_since = right ? 0 : time(nullptr);
    return right || time(nullptr) - game->wrong_since >= WRONG_ECHO_SECONDS;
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
