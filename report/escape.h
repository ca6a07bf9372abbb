/* Outside text, made safe for where it is going. */
#ifndef MESHBW_ESCAPE_H
#define MESHBW_ESCAPE_H

enum escape_keep {
    KEEP_UTF8,      /* every valid character */
    KEEP_PRINTABLE, /* but not those that move the cursor or reorder a line */
    KEEP_ASCII,     /* printable ASCII alone, so that a byte is a column */
};

/* A copy in which every other byte reads \xNN. NULL counts as empty. The caller frees it. */
char *escape_text(const char *text, enum escape_keep keep);

#endif
