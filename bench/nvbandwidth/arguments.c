#include "bench/nvbandwidth/arguments.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"

enum { FIRST_LONG_CODE = 256 };

enum action {
    SET_FLAG,
    SET_FORMAT,
    SET_PAIR_COUNT,
    ADD_WORDS, /* bare words that follow are added too */
    PASS_ON,   /* to meshbw's own parser, under the same name */
    ACCEPT,
};

#define FIELD(name) offsetof(struct arguments, name)

static const struct row {
    int letter;
    const char *name;
    const char *value; /* NULL for a flag */
    enum action action;
    unsigned field; /* its offset in struct arguments */
    const char *help;
} rows[] = {
    {'h', "help", nullptr, SET_FLAG, FIELD(help), "print this help"},
    {0, "version", nullptr, SET_FLAG, FIELD(version), "print the version"},
    {'l', "list", nullptr, SET_FLAG, FIELD(list), "list the testcases"},
    {'t', "testcase", "TEST...", ADD_WORDS, FIELD(tests), "run these, by name or index"},
    {'p', "testcasePrefixes", "PREFIX...", ADD_WORDS, FIELD(prefixes),
     "run those whose names start so"},
    {'b', "bufferSize", "MIB", PASS_ON, 0, "the size of a copy (default: 512)"},
    {'i', "testSamples", "N", PASS_ON, 0,
     "time at least N loops (default: until the median is known)"},
    {0, "loopCount", "N", PASS_ON, 0, "copies in a loop (default: 16)"},
    {'m', "useMean", nullptr, PASS_ON, 0, "give the mean, not the median"},
    {'P', "targetNumPairs", "N", SET_PAIR_COUNT, FIELD(pair_count),
     "fill N cells of each multinode square (default: -1, all)"},
    {0, "pair", "UUID UUID", ADD_WORDS, FIELD(pair), "measure between these two GPUs alone"},
    {'d', "disableAffinity", nullptr, PASS_ON, 0, "do not bind workers near their GPUs"},
    {'v', "verbose", nullptr, SET_FLAG, FIELD(verbose), "add each matrix's MIN, MAX and AVG"},
    {'j', "json", nullptr, SET_FORMAT, 0, "the same as --format json"},
    {'F', "format", "NAME", SET_FORMAT, 0, "text, json or perf"},
    {0, "perfFormatter", nullptr, SET_FLAG, FIELD(perf_formatter), "write SUM lines as &&&& PERF"},
    {0, "force-le-variant", nullptr, SET_FLAG, FIELD(logical_endpoints),
     "waive the tests that would use logical endpoints"},
    {0, "force-raw-pointer", nullptr, SET_FLAG, FIELD(raw_pointers), "no effect: the default"},
    {'H', "useHugePages", nullptr, SET_FLAG, FIELD(huge_pages), "no effect, and a note says so"},
    {'s', "skipVerification", nullptr, ACCEPT, 0, "no effect: data is checked, outside the timing"},
    {0, "disablePerformanceCache", nullptr, ACCEPT, 0, "no effect"},
    {0, "disableNvlinkSMScheduling", nullptr, ACCEPT, 0, "no effect"},
    {0, "force-nvml-fabric-info-fallback", nullptr, ACCEPT, 0, "no effect"},

    {'o', "output", "DIR", PASS_ON, 0, "also keep a meshbw run, with its verdict"},
    {0, "label", "TEXT", PASS_ON, 0, "as in meshbw"},
    {0, "serial", nullptr, PASS_ON, 0, "as in meshbw"},
    {0, "timeout", "SECONDS", PASS_ON, 0, "as in meshbw"},
    {0, "nic", "NAME,...", PASS_ON, 0, "as in meshbw"},
    {0, "share-devices", nullptr, PASS_ON, 0, "as in meshbw"},
};
enum { ROW_COUNT = sizeof rows / sizeof *rows };

struct parser {
    struct arguments *out;
    char *passed[ROW_COUNT]; /* each PASS_ON row's last value; "" for a flag */
    struct error *error;
};

static int code_of(const struct row *row)
{
    return row->letter ? row->letter : FIRST_LONG_CODE + (int)(row - rows);
}

static const struct row *row_of(int code)
{
    for (const struct row *row = rows; row < rows + ROW_COUNT; row++)
        if (code_of(row) == code)
            return row;
    return nullptr;
}

static bool set_pair_count(const struct row *row, long *out, struct error *error)
{
    char *end;
    *out = strtol(optarg, &end, 10);
    return (end != optarg && !*end && *out >= EVERY_PAIR && *out <= INT32_MAX) ||
           fail(error, ERROR_FAILED, "--%s: '%s' is not a whole number from %d to %d", row->name,
                optarg, EVERY_PAIR, INT32_MAX);
}

static bool set_format(const char *name, struct parser *parser)
{
    if (strcmp(name, "text") != 0 && strcmp(name, "json") != 0 && strcmp(name, "perf") != 0)
        return fail(parser->error, ERROR_FAILED, "--format: '%s' is not text, json or perf", name);
    parser->out->format = name;
    return true;
}

static bool apply(const struct row *row, struct parser *parser)
{
    void *field = (char *)parser->out + row->field;
    struct words *words = field;
    switch (row->action) {
    case SET_FLAG:
        return *(bool *)field = true;
    case SET_FORMAT:
        return set_format(row->value ? optarg : row->name, parser);
    case SET_PAIR_COUNT:
        return set_pair_count(row, field, parser->error);
    case ADD_WORDS:
        if (words->count == MAX_TESTS)
            return fail(parser->error, ERROR_FAILED, "--%s takes at most %d values", row->name,
                        MAX_TESTS);
        words->items[words->count++] = optarg;
        return true;
    case PASS_ON:
        parser->passed[row - rows] = row->value ? optarg : "";
        return true;
    default:
        return true;
    }
}

/* `row` is the option before a bare word, and becomes this one. */
static bool take(int code, const char *word, const struct row **row, struct parser *parser)
{
    if (code == ':')
        return fail(parser->error, ERROR_FAILED, "%s needs a value: %s", word,
                    row_of(optopt)->value);
    if (code == '?')
        return fail(parser->error, ERROR_FAILED, "there is no option '%s'; see --help", word);
    if (code != 1)
        *row = row_of(code);
    else if (!*row || (*row)->action != ADD_WORDS)
        return fail(parser->error, ERROR_FAILED, "'%s' follows no option; a test needs -t", word);
    return apply(*row, parser);
}

static bool take_all(int argc, char **argv, struct parser *parser)
{
    char letters[2 * ROW_COUNT + 3] = "-:", *end = letters + strlen(letters);
    struct option names[ROW_COUNT + 1] = {0};
    for (const struct row *row = rows; row < rows + ROW_COUNT; row++) {
        names[row - rows] =
            (struct option){row->name, row->value != nullptr, nullptr, code_of(row)};
        if (row->letter)
            end += sprintf(end, "%c%s", row->letter, row->value ? ":" : "");
    }
    /* It goes on past a mistake, so that a later -j still gets the message as JSON. */
    struct error *first = parser->error, later;
    const struct row *row = nullptr;
    optind = 0;
    for (int code, word = 1; (code = getopt_long(argc, argv, letters, names, nullptr)) != -1;
         word = optind)
        if (!take(code, argv[word], &row, parser))
            parser->error = &later;
    bool good = parser->error == first &&
                (optind == argc || take(1, argv[optind], &(const struct row *){nullptr}, parser));
    parser->error = first;
    return good;
}

/* nvbandwidth knows no path but CUDA's, and does not wait for other jobs. */
static bool make_options(struct parser *parser)
{
    enum { FIXED_WORDS = 4 };
    char *words[FIXED_WORDS + 2 * ROW_COUNT + 1] = {"meshbw", "--transport", "nvlink", "--force"};
    char names[ROW_COUNT][48];
    int count = FIXED_WORDS;
    for (int i = 0; i < ROW_COUNT; i++) {
        if (!parser->passed[i])
            continue;
        snprintf(words[count++] = names[i], sizeof names[i], "--%s", rows[i].name);
        if (rows[i].value)
            words[count++] = parser->passed[i];
    }
    struct arguments *out = parser->out;
    if (!options_parse(count, words, &out->options, parser->error))
        return false;
    if (!out->options.message_bytes)
        out->options.message_bytes = DEFAULT_BUFFER_BYTES;
    return true;
}

static bool check_together(const struct arguments *arguments, struct error *error)
{
    if (arguments->tests.count && arguments->prefixes.count)
        return fail(error, ERROR_FAILED, "give --testcase or --testcasePrefixes, not both");
    if (arguments->logical_endpoints && arguments->raw_pointers)
        return fail(error, ERROR_FAILED,
                    "give --force-le-variant or --force-raw-pointer, not both");
    return !arguments->pair.count || arguments->pair.count == 2 ||
           fail(error, ERROR_FAILED, "--pair takes two UUIDs, as nvidia-smi -L prints them");
}

bool arguments_parse(int argc, char **argv, struct arguments *out, struct error *error)
{
    *out = (struct arguments){.format = "text", .pair_count = EVERY_PAIR};
    struct parser parser = {.out = out, .error = error};
    return take_all(argc, argv, &parser) && make_options(&parser) && check_together(out, error);
}

void arguments_print_help(FILE *out)
{
    fputs("nvbandwidth CLI:\n", out);
    for (const struct row *row = rows; row < rows + ROW_COUNT; row++) {
        char *usage =
            format_text("%c%c%c --%s %s", row->letter ? '-' : ' ', row->letter ? row->letter : ' ',
                        row->letter ? ',' : ' ', row->name, row->value ? row->value : "");
        fprintf(out, "  %-38s %s\n", usage, row->help);
        free(usage);
    }
    fputs("\nExit status: 0 measured, 1 a cell failed, 2 bad usage or an unknown test, "
          "3 incomplete.\n",
          out);
}
