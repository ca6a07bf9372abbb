/* Placing a worker near its device. */
#ifndef MESHBW_BINDING_H
#define MESHBW_BINDING_H

#include <sched.h>
#include <stdint.h>

struct binding {
    char cpus[96];        /* as in 0-7,64-71 */
    char memory[32];      /* NUMA nodes; empty where memory was not bound */
    bool far;             /* the launcher allows no core near the device */
    uint64_t cache_bytes; /* the largest CPU cache; 0 if unknown */
};

/*
 * Binds the caller, and the memory that it will touch, near a PCI device, within what the launcher
 * allows. With `pci` NULL it only reports. What the system refuses stays as it was.
 */
void binding_apply(const char *pci, bool this_thread_only, struct binding *out);

/*
 * Keeps this thread to its odd or its even CPUs, if it has any, so that two threads that wait for
 * each other are never on one CPU. True if it did; `before` is then the set to restore.
 */
bool binding_take_half(bool odd, cpu_set_t *before);

#endif
