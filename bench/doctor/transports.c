/* The rules that pass on what the transports say against an endpoint or a pair. */
#include <string.h>

#include "bench/doctor/rules.h"

static const char LIST_FIX[] = "run 'meshbw list' there, and look in dmesg";

/* A run goes on while any pair has a path. */
static enum severity severity_of_lost_paths(const struct run *run)
{
    for (size_t i = 0; i < json_array_size(run->paths.classes); i++)
        if (*text_at(json_array_get(run->paths.classes, i), "transport"))
            return SEVERITY_SPOILS;
    return SEVERITY_STOPS;
}

/* A text that starts with its port's name has the same cause as another port's. */
static void report_refusal(struct exam *exam, uint32_t endpoint, const json_t *refusal)
{
    const char *text = text_at(refusal, "text"), *port = text_at(refusal, "port");
    char *general = format_text("%s: %s%s", text_at(refusal, "transport"), *port ? "a port" : "",
                                text + strlen(port));
    exam_report_error(exam,
                      (struct symptom){severity_of_lost_paths(exam->run), .fix = LIST_FIX,
                                       .host = exam->run->endpoints[endpoint].host, .part = port,
                                       .known = true},
                      general);
    free(general);
    exam->hindered[endpoint] = true;
}

size_t report_refusals(struct exam *exam, const char *topic)
{
    size_t count = 0;
    for (uint32_t i = 0; i < exam->run->endpoint_count; i++) {
        json_t *refusals = exam_fact(exam, i, "refusals");
        for (size_t k = 0; k < json_array_size(refusals); k++) {
            json_t *refusal = json_array_get(refusals, k);
            if (json_object_get(refusal, "reported") || !strstr(text_at(refusal, "text"), topic))
                continue;
            json_object_set(refusal, "reported", json_true());
            report_refusal(exam, i, refusal);
            count++;
        }
    }
    return count;
}

const char *check_transports(struct exam *exam)
{
    report_refusals(exam, "");
    return json_array_size(exam->run->paths.classes) ? nullptr : "no pair needs a transport";
}

/* Returns whether some pair of the class was left out, for an end that has another problem. */
static bool report_class(struct exam *exam, const json_t *class, struct symptom symptom)
{
    const json_t *ends = json_object_get(class, "ends");
    bool left_out = false;
    for (size_t i = 0; i < json_array_size(ends); i += 2) {
        json_int_t pair[] = {json_integer_value(json_array_get(ends, i)),
                             json_integer_value(json_array_get(ends, i + 1))};
        bool explained = exam->hindered[pair[0]] || exam->hindered[pair[1]];
        left_out |= explained;
        for (int end = 0; end < 2 && !explained; end++) {
            symptom.host = exam->run->endpoints[pair[end]].host;
            exam_report_error(exam, symptom, text_at(class, "why"));
        }
    }
    /* A run's own classes do not list their pairs. */
    for (uint32_t i = 0; !ends && i < exam->run->endpoint_count; i++)
        left_out |= exam->hindered[i];
    if (!ends && !left_out)
        exam_report_error(exam, symptom, text_at(class, "why"));
    return left_out;
}

const char *check_paths(struct exam *exam)
{
    const json_t *classes = exam->run->paths.classes;
    if (exam->run->endpoint_count == 1 && !exam_any(exam, "model"))
        exam_report(exam, (struct symptom){SEVERITY_NOTE,
                                           "one rank with no device has nothing to measure",
                                           .fix = "start doctor as you would start the run, as in "
                                                  "'mpirun --hostfile hosts meshbw doctor'"});
    bool left_out = false;
    for (size_t i = 0; i < json_array_size(classes); i++) {
        const json_t *class = json_array_get(classes, i);
        enum severity severity =
            json_object_get(class, "refused") ? SEVERITY_STOPS : severity_of_lost_paths(exam->run);
        if (*text_at(class, "why"))
            left_out |= report_class(exam, class,
                                     (struct symptom){severity, .fix = LIST_FIX, .known = true});
    }
    if (left_out || exam_any(exam, "unopened"))
        return "pairs with an end that has another problem were left out";
    return json_array_size(classes) ? nullptr : "there is no pair of working endpoints";
}
