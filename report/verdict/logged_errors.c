/* Makes a fault of each error in an imported log that no cell shows. */
#include "report/verdict/judge.h"

static void add_error(struct judge *judge, const json_t *error)
{
    const json_t *id = json_object_get(error, "endpoint");
    bool is_placed = json_is_integer(id) && json_integer_value(id) >= 0 &&
                     json_integer_value(id) < judge->run->endpoint_count;
    uint32_t endpoint = is_placed ? (uint32_t)json_integer_value(id) : 0;
    bool is_corrupt = json_is_true(json_object_get(error, "corrupt"));
    const char *test = text_at(error, "test");
    struct finding finding = {
        .kind = is_corrupt ? KIND_CORRUPT : KIND_FAILED,
        .fault = true,
        .cause = finding_cause(is_placed ? SCOPE_ENDPOINT : SCOPE_FABRIC, &endpoint, is_placed),
        .readings = *test ? json_pack("[{ss}]", "test", test) : nullptr,
        .message = format_text("nvbandwidth %s, and names no pair. Line %.0f of its log: %s",
                               is_corrupt ? "found corrupt data" : "reported an error",
                               number_at(error, "line"), text_at(error, "text")),
        .next = "Run meshbw there: it goes on past an error, and names the pairs that fail.",
    };
    /* The rank that reports an error may have it from a peer. */
    finding.cause.ambiguous = true;
    findings_add(&judge->findings, finding);
}

void judge_logged_errors(struct judge *judge)
{
    const json_t *errors =
        json_object_get(json_object_get(judge->run->about, "imported"), "errors");
    for (size_t i = 0; i < json_array_size(errors); i++)
        if (!json_object_get(json_array_get(errors, i), "in_cells"))
            add_error(judge, json_array_get(errors, i));
}
