/* Allocation that cannot fail: running out of memory ends the process with status 2. */
#ifndef MESHBW_ALLOC_H
#define MESHBW_ALLOC_H

#include <stdarg.h>
#include <stddef.h>

/* Zeroed. No result here is NULL, even for a count of 0, and each is released with free(). */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);
/* What it adds is not zeroed. */
__attribute__((returns_nonnull)) void *reallocate(void *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) char *copy_text(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *format_text(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *format_text_list(const char *format,
                                                                              va_list arguments);
/* Passes on the result of a library call that returns NULL only when memory runs out. */
__attribute__((returns_nonnull)) void *allocated(void *memory);

#endif
