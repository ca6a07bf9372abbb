/*
 * A thread in every driver that takes the signals that ask a job to end, and ends the process if
 * the main thread does not do so in time.
 */
#ifndef MESHBW_SENTINEL_H
#define MESHBW_SENTINEL_H

/*
 * Call it before any other thread starts. Threads and workers then inherit those signals as
 * blocked: no call is interrupted, no library's handler runs, and no worker dies before its driver.
 */
void sentinel_start(void);
/* Until this call a signal ends the process. After it, the first is left to the main thread. */
void sentinel_defer_signals(void);
/* The first signal that came, or 0. */
int sentinel_signal(void);
/* Exits with `status` after this long, unless called again. Copies the message; "" is none. */
void sentinel_set_limit(double seconds, int status, const char *message);
void sentinel_clear_limit(void);

#endif
