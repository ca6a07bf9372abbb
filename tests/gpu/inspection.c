#include "tests/gpu/inspection.h"

#include "tests/gpu/outcome.h"

void inspection_print(const struct inspection *inspection)
{
    if (*inspection->busy)
        printf("    busy: %s\n", inspection->busy);
    for (const struct fact *fact = inspection->facts;
         fact < inspection->facts + inspection->fact_count; fact++) {
        if (fact->kind == FACT_TEXT)
            printf("    %s %s\n", fact->name, fact->text);
        else
            printf("    %s %.15g\n", fact->name, fact->number);
    }
    for (int i = 0; i < inspection->rating_count; i++) {
        const struct rating *rating = &inspection->ratings[i];
        printf("    rating %s%s%s: floor %.1f, expected %.1f, limit %.1f GB/s; %s\n", rating->path,
               *rating->engine ? " " : "", rating->engine, rating->floor, rating->expected,
               rating->limit, rating->basis);
    }
    fflush(stdout); /* before the next fork */
}

void inspection_judge(const struct inspection *inspection, const char *path, const char *engine,
                      size_t bytes, double rate)
{
    for (int i = 0; i < inspection->rating_count; i++) {
        const struct rating *rating = &inspection->ratings[i];
        if (strcmp(rating->path, path) != 0 ||
            (*rating->engine && strcmp(rating->engine, engine) != 0))
            continue;
        bool has_floor = rating->floor > 0 && bytes >= rating->least_bytes && !*inspection->busy;
        if (rate > rating->limit)
            outcome(OUTCOME_FAIL, "over the limit of %.1f GB/s, from %s", rating->limit,
                    rating->basis);
        else if (has_floor)
            outcome(pass_if(rate >= rating->floor),
                    "%.0f%% of the expected rate, and the floor is %.0f%%, from %s",
                    100 * rate / rating->expected, 100 * rating->floor / rating->expected,
                    rating->basis);
        else
            outcome(OUTCOME_PASS, "within the limit of %.1f GB/s; no floor applies", rating->limit);
        return;
    }
    outcome(OUTCOME_SKIP, "NVML gives too little to rate the %s path", path);
}
