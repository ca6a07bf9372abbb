/* nvbandwidth's command line. */
#ifndef MESHBW_NVBANDWIDTH_ARGUMENTS_H
#define MESHBW_NVBANDWIDTH_ARGUMENTS_H

#include "bench/options.h"

/* nvbandwidth's defaults. */
enum { DEFAULT_BUFFER_BYTES = 512 << 20, EVERY_PAIR = -1 };

struct words {
    int count;
    const char *items[MAX_TESTS];
};

struct arguments {
    struct options options; /* of the runs; they have no tests yet */
    bool help, version, list, verbose, perf_formatter, huge_pages;
    bool logical_endpoints, raw_pointers;
    const char *format;
    struct words tests, prefixes;
    struct words pair; /* two UUIDs, or none */
    long pair_count;   /* to sample in multinode tests */
};

/* argv[0] is the program, or the word "nvbandwidth". Sets `format` even when it fails. */
bool arguments_parse(int argc, char **argv, struct arguments *out, struct error *error);
void arguments_print_help(FILE *out);

#endif
