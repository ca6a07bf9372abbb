/* The step of the verdict for errors that an imported log holds. */
#ifndef MESHBW_NVBANDWIDTH_ERRORS_H
#define MESHBW_NVBANDWIDTH_ERRORS_H

struct judge;

/* Makes a fault of each entry in the run's `imported.errors` that no cell shows. */
void judge_logged_errors(struct judge *judge);

#endif
