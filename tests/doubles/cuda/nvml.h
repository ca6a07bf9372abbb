/*
 * What the files of the NVML double share. Its declarations follow NVIDIA's nvml.h, apart from the
 * plugin's, so that a mistake in either shows.
 */
#ifndef MESHBW_DOUBLE_NVML_H
#define MESHBW_DOUBLE_NVML_H

#include "world.h"

#pragma GCC visibility push(hidden)

enum status {
    SUCCESS = 0,
    UNINITIALIZED = 1,
    INVALID_ARGUMENT = 2,
    NOT_SUPPORTED = 3,
    NOT_FOUND = 6,
    INSUFFICIENT_SIZE = 7,
    DRIVER_NOT_LOADED = 9,
    GPU_IS_LOST = 15,
    ARGUMENT_VERSION_MISMATCH = 25,
};

struct device {
    int gpu;
};

enum status nvml_enter(const struct device *device, bool arguments_are_valid);
enum status give_text(const char *text, char *out, unsigned length);

/* Starts an entry point that is about `device`. */
#define ENTER(device, arguments_are_valid)                                                         \
    do {                                                                                           \
        enum status entry = nvml_enter(device, arguments_are_valid);                               \
        if (entry != SUCCESS)                                                                      \
            return entry;                                                                          \
    } while (0)

#pragma GCC visibility pop

#endif
