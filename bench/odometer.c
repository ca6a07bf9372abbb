#include "bench/odometer.h"

void odometer_read(struct odometer *odometer, struct reading now)
{
    struct reading last = odometer->last;
    for (; odometer->known < odometer->marked; odometer->known++) {
        struct reading *moment = &odometer->moments[odometer->known];
        if (now.seconds <= moment->seconds)
            break;
        double share = (moment->seconds - last.seconds) / (now.seconds - last.seconds);
        moment->batches = last.batches + share * (now.batches - last.batches);
    }
    odometer->last = now;
}

void odometer_mark(struct odometer *odometer, double seconds)
{
    odometer->moments[odometer->marked++].seconds = seconds;
}

double odometer_pace(const struct odometer *odometer)
{
    if (odometer->known < MOMENT_COUNT)
        return 0;
    const struct reading *start = &odometer->moments[0], *end = &odometer->moments[1];
    return (end->seconds - start->seconds) / (end->batches - start->batches);
}
