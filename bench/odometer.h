/*
 * How far a flow came between two moments that it shares with its rivals. Deliveries are seen in
 * bunches, so its place at each moment is interpolated between the bunches on either side.
 */
#ifndef MESHBW_ODOMETER_H
#define MESHBW_ODOMETER_H

/* So many batches had arrived by then. Seconds, on the host's clock. */
struct reading {
    double seconds, batches;
};

enum { MOMENT_COUNT = 2 };

/* Starts as zeros, but for the seconds of `last`. */
struct odometer {
    struct reading last;
    struct reading moments[MOMENT_COUNT];
    int marked, known; /* of the moments */
};

/* At the end of a bunch. */
void odometer_read(struct odometer *odometer, struct reading now);
/* Once for each moment, and no earlier than the last reading. */
void odometer_mark(struct odometer *odometer, double seconds);
/* Seconds for a batch, between the moments. 0 until a reading has followed the second. */
double odometer_pace(const struct odometer *odometer);

#endif
