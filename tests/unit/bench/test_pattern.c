#include "tests/unit/unit.h"

#include "kernels/cpu.h"

enum { PAGE_WORDS = 512, WORDS = 8 * PAGE_WORDS, KEY = 7 };

static uint64_t words[WORDS];

static void assert_wrong(uint64_t key, uint64_t count, uint64_t first_word)
{
    uint64_t offset = 1;
    assert_int_equal(cpu_check(words, sizeof words, key, &offset), count);
    assert_int_equal(offset, count ? first_word * 8 : 1);
}

TEST(every_flipped_bit_is_found)
{
    cpu_fill(words, sizeof words, KEY);
    assert_wrong(KEY, 0, 0);
    for (int bit = 0; bit < 64; bit++) {
        int at = WORDS - 1 - bit * 65;
        words[at] ^= UINT64_C(1) << bit;
        assert_wrong(KEY, 1, at);
        words[at] ^= UINT64_C(1) << bit;
    }
}

TEST(data_under_another_key_is_wrong_everywhere)
{
    cpu_fill(words, sizeof words, KEY);
    assert_wrong(KEY + 1, WORDS, 0);
    assert_wrong(~(uint64_t)KEY, WORDS, 0);
}

TEST(a_misplaced_page_is_found)
{
    cpu_fill(words, sizeof words, KEY);
    memcpy(&words[WORDS - PAGE_WORDS], words, PAGE_WORDS * sizeof *words);
    assert_wrong(KEY, PAGE_WORDS, WORDS - PAGE_WORDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_flipped_bit_is_found),
        cmocka_unit_test(data_under_another_key_is_wrong_everywhere),
        cmocka_unit_test(a_misplaced_page_is_found),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
