/* The options that shape a run's results, as run.json records them. */
#ifndef MESHBW_SETTINGS_H
#define MESHBW_SETTINGS_H

#include "bench/options.h"

/* The caller owns it. */
json_t *settings_json(const struct options *options);
/*
 * Fills in the settings and tests that the user did not give. With --resume it refuses a setting
 * that differs. Texts stay in `run`.
 */
bool settings_adopt_run(struct options *options, const struct run *run, char why[WHY_BYTES]);

#endif
