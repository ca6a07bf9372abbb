/* The words of a finding. The caller frees the texts that are not const. */
#ifndef MESHBW_VERDICT_WORDING_H
#define MESHBW_VERDICT_WORDING_H

#include "report/verdict/judge.h"

const char *wording_kind(enum finding_kind kind);
const char *wording_scope(enum scope scope);
char *wording_pair(const struct judge *judge, struct pair pair);
char *wording_part(const struct judge *judge, const struct cause *cause);
/* "Data from n3 gpu0", for a cause that cells show. */
char *wording_subject(const struct judge *judge, const struct cause *cause);
char *wording_message(const struct judge *judge, const struct finding *finding);
/* What to try next. */
const char *wording_next(const struct judge *judge, const struct finding *finding);

#endif
