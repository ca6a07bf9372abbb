/* A page is its data as JSON, then the script that shows it. Outside text is never markup. */
#include "report/html/page.h"

#include <string.h>

#include "report/alloc.h"
#include "report/html/assets.h"
#include "report/html/budget.h"
#include "report/html/endpoints.h"
#include "report/html/maps.h"
#include "report/json_fields.h"
#include "report/phrases.h"
#include "report/text.h"

static void write_as_text(FILE *out, const char *text)
{
    for (; *text; text++)
        if (strchr("<>&\"'", *text))
            fprintf(out, "&#%d;", *text);
        else
            putc(*text, out);
}

/* Only "<" can end a script element early, and JSON has it in strings alone. */
static int write_json_piece(const char *piece, size_t length, void *out)
{
    for (const char *bracket; (bracket = memchr(piece, '<', length));) {
        fwrite(piece, 1, (size_t)(bracket - piece), out);
        fputs("\\u003c", out);
        length -= (size_t)(bracket + 1 - piece);
        piece = bracket + 1;
    }
    fwrite(piece, 1, length, out);
    return 0;
}

/* Takes `data`. `plain` stays where scripts do not run, as in a mail program's preview. */
static void write_page(FILE *out, json_t *data, const char *plain)
{
    fputs(html_head, out);
    fprintf(out, "<style>\n%s</style>\n</head>\n<body>\n<pre id=\"plain\">", html_style);
    write_as_text(out, plain);
    fputs("\nThe rest of this page needs a browser with JavaScript.</pre>\n"
          "<script id=\"data\" type=\"application/json\">",
          out);
    json_object_set_new(data, "shades", shades_json());
    json_dump_callback(data, write_json_piece, out, BUDGET_JSON_FLAGS);
    fprintf(out, "</script>\n<script>\n%s</script>\n</body>\n</html>\n", html_script);
    json_decref(data);
}

/* The caller frees it. */
static char *printed_verdict(const struct run *run)
{
    char *text = nullptr;
    size_t length = 0;
    FILE *out = allocated(open_memstream(&text, &length));
    text_print_verdict(out, run);
    fclose(out);
    return allocated(text);
}

/* All that the page says of a run, but for its maps and inventory. */
static json_t *describe(const struct run *run, json_t *verdict, const struct axis *axis)
{
    static const char *const keys[] = {"label", "started", "command", "meshbw_version", "mpi"};
    json_t *about = json_object();
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        json_object_set(about, keys[i], json_object_get(run->about, keys[i]));
    return json_pack("{sO? sO so so}", "verdict", verdict, "notes", run->notes, "about", about,
                     "endpoints", endpoints_json(run, axis));
}

void html_write_run(FILE *out, const struct run *run)
{
    struct axis axis = axis_of(run);
    json_t *report = describe(run, run->verdict, &axis);
    json_object_set_new(report, "inventory", endpoints_inventory(run, PAGE_BYTES / 2));
    json_object_set_new(report, "maps", maps_of_run(run, &axis, budget_after(PAGE_BYTES, report)));
    axis_free(&axis);
    char *plain = printed_verdict(run);
    write_page(out, json_pack("{so}", "run", report), plain);
    free(plain);
}

static json_t *describe_comparison(const struct comparison *comparison, size_t most_bytes)
{
    struct axis axis = axis_of(comparison->after);
    json_t *report = describe(comparison->after, comparison->verdict, &axis);
    size_t bytes = budget_after(most_bytes, report);
    json_object_set_new(report, "maps", maps_of_comparison(comparison, &axis, bytes));
    axis_free(&axis);
    return report;
}

/* The worst come first, so the page never opens on a pass that a later run belies. */
void html_write_comparisons(FILE *out, struct comparison *const *comparisons, size_t count)
{
    static const enum verdict_result order[] = {VERDICT_FAIL, VERDICT_INCOMPLETE, VERDICT_PASS};
    json_t *reports = json_array();
    char *plain = copy_text("");
    for (size_t rank = 0; rank < sizeof order / sizeof *order; rank++)
        for (size_t i = 0; i < count; i++) {
            const struct comparison *comparison = comparisons[i];
            if (comparison->result != order[rank])
                continue;
            json_array_append_new(reports, describe_comparison(comparison, PAGE_BYTES / count));
            append_text(&plain, "", "%s against %s\nVerdict: %s\n", run_name(comparison->after),
                        run_name(comparison->before), text_at(comparison->verdict, "summary"));
        }
    write_page(out, json_pack("{so}", "comparisons", reports), plain);
    free(plain);
}

void html_write_layouts(FILE *out, const json_t *layouts)
{
    write_page(out, json_pack("{so}", "layouts", json_deep_copy(layouts)),
               text_at(layouts, "summary"));
}
