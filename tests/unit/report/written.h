/* Files as people write them, held in memory, and their criteria applied to a run. */
#ifndef MESHBW_TESTS_REPORT_WRITTEN_H
#define MESHBW_TESTS_REPORT_WRITTEN_H

#include <sys/mman.h>
#include <unistd.h>

#include "report/criteria.h"
#include "tests/unit/unit.h"

static char why[WHY_BYTES];

/* The path of a file with these bytes, until the next call. */
static inline const char *written_bytes(const char *bytes, size_t count)
{
    static char path[32];
    static int file = -1;
    if (file >= 0)
        close(file);
    file = memfd_create("written", 0);
    assert_int_equal(write(file, bytes, count), count);
    snprintf(path, sizeof path, "/dev/fd/%d", file);
    return path;
}

static inline const char *written(const char *text)
{
    return written_bytes(text, strlen(text));
}

/* On failure, `why` has the message. */
static inline bool apply(struct criteria_options options, struct run *run)
{
    *why = '\0';
    struct criteria *criteria = criteria_read(&options, why);
    bool applied = criteria && criteria_apply_to_endpoints(criteria, run, why) &&
                   criteria_apply_to_tests(criteria, run, why);
    criteria_free(criteria);
    return applied;
}

static inline void set_fact(struct run *run, uint32_t endpoint, const char *name, const char *text)
{
    json_object_set_new(run->endpoints[endpoint].about, name, json_string(text));
}

struct refusal {
    const char *file, *message;
};

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#endif
