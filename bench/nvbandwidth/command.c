#include "bench/nvbandwidth/command.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "bench/console.h"
#include "bench/nvbandwidth/part.h"
#include "report/alloc.h"

enum { PART_COUNT = 2 };

/* Sites keep builds side by side, as nvbandwidth-0.8 and DCGM's mnnvbandwidth. */
static bool has_its_name(const char *program)
{
    return strstr(basename(program), "nvbandwidth");
}

bool nvbandwidth_is_called(int argc, char **argv)
{
    return has_its_name(argv[0]) || (argc > 1 && strcmp(argv[1], "nvbandwidth") == 0);
}

static bool has_prefix(const char *name, const struct words *prefixes)
{
    for (int i = 0; i < prefixes->count; i++)
        if (strncmp(name, prefixes->items[i], strlen(prefixes->items[i])) == 0)
            return true;
    return false;
}

/* With no choice made, one process leaves out the multinode ones, as nvbandwidth does. */
static struct words choose_words(const struct arguments *arguments, bool has_ranks)
{
    struct words words = arguments->tests;
    for (int i = 0; i < TESTCASE_COUNT && !arguments->tests.count; i++)
        if (arguments->prefixes.count ? has_prefix(testcases[i].name, &arguments->prefixes)
                                      : has_ranks || !testcase_facts(&testcases[i]).multinode)
            words.items[words.count++] = testcases[i].name;
    return words;
}

/* The first testcase's part goes first. An unknown word stays with the word before it. */
static int deal_words(const struct words *words, bool has_ranks, struct part parts[PART_COUNT])
{
    struct part *part = nullptr;
    for (int i = 0; i < words->count; i++) {
        char unused[WHY_BYTES];
        struct request request = {words->items[i], testcase_find(words->items[i], unused)};
        bool multinode =
            has_ranks && (!request.testcase || testcase_facts(request.testcase).multinode);
        if (!part || request.testcase) {
            part = &parts[part && multinode != parts[0].multinode];
            part->multinode = multinode;
        }
        part->requests[part->request_count++] = request;
    }
    return 1 + (parts[1].request_count > 0);
}

static void warn(struct output *output)
{
    const struct arguments *arguments = output->arguments;
    if (!output->format->warning)
        return;
    if (arguments->options.message_bytes < DEFAULT_BUFFER_BYTES)
        output->format->warning(
            output, "NOTE: Buffers below the default of 512 MiB may not reach the peak bandwidth.");
    if (arguments->huge_pages)
        output->format->warning(output, "NOTE: --useHugePages is ignored: CUDA allocates the "
                                        "pinned host memory.");
}

static enum exit_status status_of(const struct part parts[PART_COUNT], const struct part *last)
{
    if (*last->why)
        return last->cut_short ? EXIT_INCOMPLETE : EXIT_CANNOT_START;
    if (parts[0].any_failed || parts[1].any_failed)
        return EXIT_FAULT;
    return parts[0].any_unknown || parts[1].any_unknown ? EXIT_CANNOT_START : EXIT_PASS;
}

static enum exit_status run_parts(struct output *output, struct control *control)
{
    const struct arguments *arguments = output->arguments;
    bool has_ranks = control_rank_count(control) > 1;
    struct words words = choose_words(arguments, has_ranks);
    struct part *parts = allocate(PART_COUNT, sizeof *parts), *part = parts;
    int count = deal_words(&words, has_ranks, parts);
    const char *folder = arguments->options.output;
    char *inner_folder = folder && count > 1 ? format_text("%s/single-node", folder) : nullptr;
    if (!words.count)
        explain(part->why, "no testcase has such a prefix; --list names them");
    else if (!folder || store_usable(folder, part->why))
        warn(output);
    for (int i = 0; i < count && !*part->why; i++) {
        part = &parts[i];
        part->output = output;
        part->control = control;
        part->is_first = i == 0;
        part->folder = inner_folder && !part->multinode ? inner_folder : folder;
        part_run(part);
    }
    enum exit_status status = status_of(parts, part);
    output->format->end(output, status == EXIT_PASS, *part->why ? part->why : nullptr);
    fflush(stdout);
    if (part->cut_short)
        control_abort(status);
    free(inner_folder);
    free(parts);
    return status;
}

static int refuse(struct output *output, const char *why)
{
    output->format->begin(output, nullptr);
    output->format->end(output, false, why);
    fflush(stdout);
    return EXIT_CANNOT_START;
}

/* As in plain meshbw, a usage error goes through MPI, so that it is printed before a rank exits. */
static int drive(struct output *output, const struct error *usage_error)
{
    signal(SIGPIPE, SIG_IGN);
    struct control *control = control_start(false);
    int status;
    if (control_rank(control) != 0) {
        status = control_relay(control);
    } else {
        if (usage_error) {
            status = refuse(output, usage_error->text);
        } else {
            char mpi[256];
            control_library_version(mpi, sizeof mpi);
            output->format->begin(output, control_rank_count(control) > 1 ? mpi : nullptr);
            status = run_parts(output, control);
        }
        control_dismiss(control, status);
    }
    control_finish(control);
    return status;
}

static void print_without_measuring(struct output *output)
{
    const struct arguments *arguments = output->arguments;
    if (arguments->help || arguments->list)
        output->format = &text_format;
    output->format->begin(output, nullptr);
    if (arguments->help)
        arguments_print_help(stdout);
    else if (arguments->list)
        testcase_print_list(stdout);
    output->format->end(output, true, nullptr);
}

int nvbandwidth_command(int argc, char **argv)
{
    static struct arguments arguments;
    struct error error;
    int skipped = !has_its_name(argv[0]);
    bool parsed = arguments_parse(argc - skipped, argv + skipped, &arguments, &error);
    arguments.options.argc = argc;
    arguments.options.argv = argv;
    struct output output = {.format = &text_format, .arguments = &arguments};
    if (strcmp(arguments.format, "text") != 0)
        output.format = strcmp(arguments.format, "json") == 0 ? &json_format : &perf_format;

    if (!parsed)
        return console_launcher_rank() >= 0 ? drive(&output, &error) : refuse(&output, error.text);
    if (!arguments.help && !arguments.list && !arguments.version)
        return drive(&output, nullptr);
    if (console_launcher_rank() <= 0)
        print_without_measuring(&output);
    return EXIT_PASS;
}
