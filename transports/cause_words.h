/*
 * Words that the verdict looks for in what a plugin says of a flow: its error, or its route's
 * detail. Stored runs hold them, so they never change.
 */
#ifndef MESHBW_TRANSPORTS_CAUSE_WORDS_H
#define MESHBW_TRANSPORTS_CAUSE_WORDS_H

/* The cause is a packet size, and the fix is in the ports' and switches' settings. */
#define WORDS_MTU "MTU"
/* A device's data went through host memory, though its NIC could have reached it. */
#define WORDS_NO_GPUDIRECT "no GPUDirect"
/* Both ends took part, so the figure is not like that of a direct copy. */
#define WORDS_TWO_SIDED "send and receive"
/* No pair of the path's class can work, so no single link is to blame. */
#define WORDS_NETWORK_DOWN "network, which is down"
/* With ERROR_CORRUPT, before the place of the first wrong word, in bytes. */
#define WORDS_OFFSET "offset "

#endif
