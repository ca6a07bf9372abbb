/* The syntax that Slurm's configuration files share: KEY=VALUE, comments, continuations, Include.
 */
#ifndef MESHBW_SLURM_CONF_H
#define MESHBW_SLURM_CONF_H

#include <jansson.h>

#include "report/lines.h"

/* A line, less its comment and with its continuations. */
struct statement {
    const char *path;
    size_t line;
    char *text, *next;
};

#define refuse(statement, why, ...)                                                                \
    explain_line(why, (statement)->path, (statement)->line, __VA_ARGS__)

bool statement_at_end(struct statement *statement);
/* The next KEY=VALUE or KEY="VALUE", with any spaces around the sign. Both point into its text. */
bool statement_setting(struct statement *statement, char **key, char **value, char why[WHY_BYTES]);

typedef bool statement_visitor(void *data, struct statement *statement, char why[WHY_BYTES]);

/*
 * Visits each statement that is not empty, in included files too, and closes `lines`. `paths` is
 * an empty array, which gets the path of each file read and owns the statements' `path`.
 */
bool slurm_conf_read(struct lines *lines, json_t *paths, statement_visitor *visit, void *data,
                     char why[WHY_BYTES]);

#endif
