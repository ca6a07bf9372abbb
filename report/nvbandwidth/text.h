/* nvbandwidth's text, a line at a time. */
#ifndef MESHBW_NVBANDWIDTH_TEXT_H
#define MESHBW_NVBANDWIDTH_TEXT_H

#include "report/lines.h"
#include "report/nvbandwidth/log.h"

#define NVBANDWIDTH_BANNER "nvbandwidth Version:"

/* Where one writer's lines have got to. It starts zeroed. */
struct text_state {
    struct log_launch *launch;
    bool has_closed;                /* the launch has printed its last words */
    bool is_past_matrix;            /* the test's first matrix has ended */
    char last_word[LOG_TEXT_BYTES]; /* the line before, if it was one word: perhaps the host */
};

/* Whether nvbandwidth's output can start with this line. */
bool text_is_start(const char *text);
/* Whether this line is surely one of its errors, whatever a launcher has put before it. */
bool text_is_error(const char *text);
/* Lines that are not nvbandwidth's are passed over. False sets `why`. */
bool text_take(struct log *log, struct text_state *state, const struct line *line);

#endif
