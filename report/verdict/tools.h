/* What most of the verdict's files use. */
#ifndef MESHBW_VERDICT_TOOLS_H
#define MESHBW_VERDICT_TOOLS_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "report/alloc.h"
#include "report/json_fields.h"
#include "report/pair_walk.h"
#include "report/phrases.h"
#include "report/room.h"
#include "report/run.h"
#include "report/samples.h"

#endif
