#include "tests/unit/report/unit.h"

#include <float.h>

#include "report/order.h"
#include "report/samples.h"

TEST(every_place_is_what_a_sort_gives)
{
    enum { COUNT = 600 };
    float figures[COUNT] = {FLT_MAX, 0, FLT_TRUE_MIN, 0, 1, 1 + FLT_EPSILON, 1}, sorted[COUNT];
    for (int i = 7; i < COUNT; i++)
        figures[i] = i % 2 ? 395 + (float)(i * 7919 % 101) / 1000 : 1e-3F * (float)(i * i % 977);
    for (size_t count = 1; count <= COUNT; count += 1 + count / 2) {
        memcpy(sorted, figures, sizeof sorted);
        qsort(sorted, count, sizeof *sorted, compare_figures);
        for (size_t place = 0; place < count; place++)
            assert_true(figure_in_order(figures, count, place) == sorted[place]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_place_is_what_a_sort_gives)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
