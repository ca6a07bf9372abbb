#include "report/html/shades.h"

#include <math.h>

/* Step k stands for a loss of KNEE * (e^(k * width) - 1): fine near 0, and coarse far from it. */
static const float KNEE = 0.005F;

/* A look has a shade for each step from `first` to `last`. A negative width counts gains. */
static const struct steps {
    const char *name;
    int first, last;
    float width;
} looks[LOOK_COUNT] = {
    [LOOK_ABSENT] = {.name = "absent"},           [LOOK_UNJOINED] = {.name = "unjoined"},
    [LOOK_USUAL] = {"usual", -13, 13, 0.3F},      [LOOK_BETTER] = {"better", 3, 20, -0.3F},
    [LOOK_MENDED] = {.name = "mended"},           [LOOK_UNSUPPORTED] = {.name = "unsupported"},
    [LOOK_NOT_RUN] = {.name = "not_run"},         [LOOK_STILL_FAILS] = {.name = "still_fails"},
    [LOOK_WORSE] = {"worse", 7, 41, 0.15F},       [LOOK_TIMEOUT] = {.name = "timeout"},
    [LOOK_UNREACHABLE] = {.name = "unreachable"}, [LOOK_FAILED] = {.name = "failed"},
    [LOOK_CORRUPT] = {.name = "corrupt"},
};

uint8_t shade_of(enum look look, float loss)
{
    int shade = 0;
    for (enum look earlier = 0; earlier < look; earlier++)
        shade += looks[earlier].last - looks[earlier].first + 1;
    const struct steps *steps = &looks[look];
    if (steps->first == steps->last)
        return (uint8_t)shade;
    float above_first = copysignf(logf(1 + fabsf(loss) / KNEE), loss) / steps->width - steps->first;
    int most = steps->last - steps->first;
    return (uint8_t)(shade +
                     (above_first < most ? above_first > 0 ? (int)(above_first + 0.5F) : 0 : most));
}

const char *look_name(enum look look)
{
    return looks[look].name;
}

char shade_letter(uint8_t number)
{
    int letter = '#' + number;
    letter += letter >= '<';
    return (char)(letter + (letter >= '\\'));
}

json_t *shades_json(void)
{
    json_t *shades = json_array();
    for (const struct steps *steps = looks; steps < looks + LOOK_COUNT; steps++)
        for (int step = steps->first; step <= steps->last; step++) {
            double reach = step * (double)steps->width;
            bool saturated = step && (step == steps->last || step == -steps->last);
            json_array_append_new(shades, json_pack("{si ss sf sb}", "letter",
                                                    shade_letter((uint8_t)json_array_size(shades)),
                                                    "look", steps->name, "loss",
                                                    copysign(KNEE * expm1(fabs(reach)), reach),
                                                    "saturated", saturated));
        }
    return shades;
}
