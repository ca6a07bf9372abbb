#include "tests/gpu/outcome.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

static atomic_int *counts;
static char subject[96];

void *shared_memory(size_t bytes)
{
    void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        perror("gpu-check: mmap");
        exit(2);
    }
    return memory;
}

void outcome_start(void)
{
    setvbuf(stdout, nullptr, _IOLBF, 0); /* whole lines, and nothing for a fork to repeat */
    counts = shared_memory(OUTCOME_COUNT * sizeof *counts);
}

void outcome_subject(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(subject, sizeof subject, format, arguments);
    va_end(arguments);
}

void outcome(enum outcome result, const char *format, ...)
{
    static const char *const words[OUTCOME_COUNT] = {"ok", "FAIL", "skip", "miss"};
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    counts[result]++;
    printf("%-4s  %-34s  %s\n", words[result], subject, text);
}

int outcome_finish(void)
{
    enum { EXIT_MISSED = 3 };
    printf("%d passed, %d failed, %d skipped, %d missed\n", counts[OUTCOME_PASS],
           counts[OUTCOME_FAIL], counts[OUTCOME_SKIP], counts[OUTCOME_MISS]);
    return counts[OUTCOME_FAIL] ? EXIT_FAILURE : counts[OUTCOME_MISS] ? EXIT_MISSED : EXIT_SUCCESS;
}
