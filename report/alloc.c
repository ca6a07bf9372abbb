#include "report/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *allocated(void *memory)
{
    if (!memory) {
        fputs("meshbw: out of memory; raise this job's memory limit, or measure fewer endpoints\n",
              stderr);
        exit(2);
    }
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return allocated(calloc(count ? count : 1, size ? size : 1));
}

void *reallocate(void *memory, size_t count, size_t size)
{
    return allocated(reallocarray(memory, count ? count : 1, size ? size : 1));
}

char *copy_text(const char *text)
{
    return allocated(strdup(text));
}

char *format_text_list(const char *format, va_list arguments)
{
    char *text = nullptr;
    return allocated(vasprintf(&text, format, arguments) < 0 ? nullptr : text);
}

char *format_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = format_text_list(format, arguments);
    va_end(arguments);
    return text;
}
