#include "report/verdict_text.h"

#include "report/text.h"

void verdict_print(FILE *out, const struct run *run)
{
    fputs("Verdict: ", out);
    text_print_safely(out, json_string_value(json_object_get(run->verdict, "summary")));
    fputc('\n', out);
}
