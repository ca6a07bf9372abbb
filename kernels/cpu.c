#include "kernels/cpu.h"

#include "kernels/pattern.h"

void cpu_fill(void *address, size_t bytes, uint64_t key)
{
    uint64_t *words = address;
    for (size_t i = 0; i < bytes / sizeof *words; i++)
        words[i] = pattern_word(key, i);
}

uint64_t cpu_check(const void *address, size_t bytes, uint64_t key, uint64_t *first_offset)
{
    const uint64_t *words = address;
    size_t count = bytes / sizeof *words;

    /* Good data takes this loop alone, which has no branch and so is vectorised. */
    uint64_t differing_bits = 0;
    for (size_t i = 0; i < count; i++)
        differing_bits |= words[i] ^ pattern_word(key, i);
    if (!differing_bits)
        return 0;

    uint64_t wrong = 0;
    for (size_t i = 0; i < count; i++)
        if (words[i] != pattern_word(key, i) && wrong++ == 0)
            *first_offset = i * sizeof *words;
    /* Data that was wrong once and right at the second look arrived after it was called done. */
    if (!wrong)
        *first_offset = 0;
    return wrong ? wrong : 1;
}
