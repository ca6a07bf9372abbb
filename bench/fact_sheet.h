/* What the hardware says of itself, as an endpoint's entry in run.json holds it. */
#ifndef MESHBW_FACT_SHEET_H
#define MESHBW_FACT_SHEET_H

#include <jansson.h>

#include "transports/plugin.h"

/* It replaces what the sheet has under the same names. */
void fact_sheet_record(json_t *sheet, const struct inspection *inspection);
/*
 * Adds what a later sheet shows, and releases `now`. A fact that is gone is left alone: the
 * hardware may just not have answered.
 */
void fact_sheet_record_changes(json_t *about, json_t *now);

#endif
