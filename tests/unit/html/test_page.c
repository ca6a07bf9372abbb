#include "tests/unit/unit.h"

#include "report/html/page.h"
#include "report/html/shades.h"
#include "report/verdict/tools.h"
#include "tests/unit/report/made_up.h"

TEST(a_shade_gives_back_its_loss)
{
    static const struct {
        enum look look;
        float loss;
    } cases[] = {{LOOK_USUAL, -0.02F}, {LOOK_USUAL, 0.004F}, {LOOK_BETTER, -0.1F},
                 {LOOK_WORSE, 0.05F},  {LOOK_WORSE, 0.69F},  {LOOK_CORRUPT, 0}};
    json_t *shades = shades_json();
    assert_int_equal(json_array_size(shades), SHADE_COUNT);
    assert_int_equal(shade_letter(SHADE_COUNT - 1), '~');
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const json_t *shade = json_array_get(shades, shade_of(cases[i].look, cases[i].loss));
        assert_string_equal(text_at(shade, "look"), look_name(cases[i].look));
        assert_true(fabs(number_at(shade, "loss") - cases[i].loss) <=
                    0.001 + 0.17 * fabsf(cases[i].loss));
    }
    assert_true(shade_of(LOOK_WORSE, INFINITY) < shade_of(LOOK_TIMEOUT, 0));
    json_decref(shades);
}

TEST(a_page_stays_small_when_each_failure_has_its_own_cause)
{
    struct run *run = made_up_run(&(struct made_up){.endpoints = 128, .write_only = true});
    for (size_t i = 0; i < run_cell_count(run, run->tests[0]); i++) {
        char *cause = format_text("%1000zu", i);
        run->tests[0]->cells[i] = (struct cell){
            .status = CELL_FAILED, .label = run_label(run, &(struct cell_label){"", "", cause, 0})};
        free(cause);
    }
    verdict_judge(run);
    FILE *out = tmpfile();
    assert_non_null(out);
    html_write_run(out, run);
    assert_in_range(ftell(out), 1000000, 10000000);
    fclose(out);
    run_free(run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shade_gives_back_its_loss),
        cmocka_unit_test(a_page_stays_small_when_each_failure_has_its_own_cause),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
