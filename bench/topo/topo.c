#include "bench/topo/topo.h"

#include <errno.h>

#include "bench/console.h"
#include "bench/topo/gres.h"
#include "bench/topo/show.h"
#include "report/alloc.h"
#include "report/text.h"

static bool has_format(const struct options *options, const char *name)
{
    return strcmp(options->format ? options->format : "text", name) == 0;
}

static void print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_INDENT(1));
    putchar('\n');
}

static void print_findings(const json_t *findings, const json_t *notes)
{
    size_t count = json_array_size(findings);
    for (size_t i = 0; i < count; i++) {
        const json_t *finding = json_array_get(findings, i);
        json_int_t line = json_integer_value(json_object_get(finding, "line"));
        text_print_safely(stdout, json_string_value(json_object_get(finding, "file")));
        if (line)
            printf(", line %" JSON_INTEGER_FORMAT, line);
        fputs(": ", stdout);
        text_print_safely(stdout, json_string_value(json_object_get(finding, "message")));
        putchar('\n');
    }
    show_lines(stdout, "note: ", notes);
    if (count)
        printf("FAIL: %zu disagreement%s with the machine\n", count, count == 1 ? "" : "s");
    else
        puts("PASS: the file agrees with the machine");
}

static enum exit_status check_gres(const struct options *options, const struct machine *machine,
                                   char why[WHY_BYTES])
{
    struct gres_file file;
    json_t *findings = allocated(json_array()), *notes = allocated(json_array());
    enum exit_status status = EXIT_CANNOT_START;
    if (gres_read(options->check_gres, machine->host, &file, why) &&
        gres_check(machine, &file, findings, notes, why)) {
        status = json_array_size(findings) ? EXIT_FAULT : EXIT_PASS;
        json_t *result = json_pack("{ss sO sO}", "result", status == EXIT_PASS ? "pass" : "fail",
                                   "findings", findings, "notes", notes);
        if (has_format(options, "json"))
            print_json(result);
        else
            print_findings(findings, notes);
        json_decref(result);
    }
    gres_free(&file);
    json_decref(findings);
    json_decref(notes);
    return status;
}

static enum exit_status show(const struct options *options, const struct machine *machine,
                             char why[WHY_BYTES])
{
    if (has_format(options, "gres"))
        return gres_write(stdout, machine, why) ? EXIT_PASS : EXIT_CANNOT_START;
    json_t *description = show_describe(machine);
    if (has_format(options, "json"))
        print_json(description);
    else
        show_text(stdout, description);
    json_decref(description);
    return EXIT_PASS;
}

static bool check_format(const struct options *options, char why[WHY_BYTES])
{
    if (has_format(options, "text") || has_format(options, "json"))
        return true;
    if (options->check_gres)
        return explain(why, "with --check-gres, --format is text or json, not '%s'",
                       options->format);
    return has_format(options, "gres") ||
           explain(why, "topo's --format is text, json or gres, not '%s'", options->format);
}

enum exit_status topo_command(const struct options *options)
{
    char why[WHY_BYTES];
    enum exit_status status = EXIT_CANNOT_START;
    struct machine *machine =
        check_format(options, why) ? machine_open(options->input, why) : nullptr;
    if (machine) {
        status = (options->check_gres ? check_gres : show)(options, machine, why);
        machine_close(machine);
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        explain(why, "cannot write to standard output: %s", strerror(errno));
        status = EXIT_CANNOT_START;
    }
    if (status == EXIT_CANNOT_START)
        console_error(why);
    return status;
}
