#include "bench/options.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MIN_MESSAGE_BYTES = 256, MAX_TIMEOUT = 86400, FIRST_LONG_CODE = 256 };
static const double MAX_MESSAGE_BYTES = 0x1p40;

typedef bool option_parser(const char *text, void *field, struct error *error);

static bool parse_flag(const char *text, void *field, struct error *error)
{
    (void)text, (void)error;
    *(bool *)field = true;
    return true;
}

static bool parse_text(const char *text, void *field, struct error *error)
{
    *(const char **)field = text;
    return *text || fail(error, ERROR_FAILED, "the value is empty");
}

static bool parse_transport(const char *text, void *field, struct error *error)
{
    *(const char **)field = NULL;
    return strcmp(text, "auto") == 0 || parse_text(text, field, error);
}

static bool parse_nics(const char *text, void *field, struct error *error)
{
    size_t length = strlen(text);
    int count = 1;
    for (const char *at = text; *at; at++)
        count += *at == ',';
    if (length >= NIC_LIST_BYTES || count > MAX_NICS)
        return fail(error, ERROR_FAILED, "give at most %d names, in under %d characters", MAX_NICS,
                    NIC_LIST_BYTES);
    if (!length || text[0] == ',' || text[length - 1] == ',' || strstr(text, ",,"))
        return fail(error, ERROR_FAILED, "a name is empty; write it as in eth0,eth1");
    return parse_text(text, field, error);
}

static bool parse_tests(const char *text, void *field, struct error *error)
{
    struct test_list *tests = field;
    do {
        char name[128];
        int length = (int)strcspn(text, ",");
        snprintf(name, sizeof name, "%.*s", length, text);
        if (tests->count == MAX_TESTS)
            return fail(error, ERROR_FAILED, "give at most %d tests", MAX_TESTS);
        if (!catalog_find(name, &tests->items[tests->count++]))
            return fail(error, ERROR_FAILED, "there is no test '%s'; 'meshbw list' names them",
                        name);
        text += length;
    } while (*text++);
    return true;
}

static bool parse_size(const char *text, void *field, struct error *error)
{
    static const struct {
        const char *name;
        int shift;
    } units[] = {{"", 20},   {"B", 0},    {"K", 10}, {"KB", 10}, {"KiB", 10}, {"M", 20},
                 {"MB", 20}, {"MiB", 20}, {"G", 30}, {"GB", 30}, {"GiB", 30}, {"T", 40}};
    char *unit;
    double number = strtod(text, &unit);
    for (size_t i = 0; unit != text && i < sizeof units / sizeof *units; i++) {
        if (strcasecmp(unit, units[i].name) != 0)
            continue;
        double bytes = ldexp(number, units[i].shift);
        if (!(bytes >= MIN_MESSAGE_BYTES && bytes <= MAX_MESSAGE_BYTES) ||
            fmod(bytes, MESSAGE_ALIGNMENT) != 0)
            return fail(error, ERROR_FAILED,
                        "'%s' must be a multiple of %d bytes, from %dB to 1024G; a bare number "
                        "is MiB",
                        text, MESSAGE_ALIGNMENT, MIN_MESSAGE_BYTES);
        *(uint64_t *)field = (uint64_t)bytes;
        return true;
    }
    return fail(error, ERROR_FAILED, "'%s' is not a size; write 512 (MiB), 64K or 4G", text);
}

static bool parse_seconds(const char *text, void *field, struct error *error)
{
    char *end;
    double seconds = strtod(text, &end);
    *(double *)field = seconds;
    return (!*end && seconds >= 0.1 && seconds <= MAX_TIMEOUT) ||
           fail(error, ERROR_FAILED, "'%s' is not a number of seconds from 0.1 to %d", text,
                MAX_TIMEOUT);
}

#define FIELD(name) offsetof(struct options, name)

static const struct option_row {
    char letter;
    const char *name;
    const char *nvbandwidth_name;
    const char *value; /* NULL for a flag */
    option_parser *parse;
    size_t field;
    const char *help;
} rows[] = {
    {'t', "test", "testcase", "TEST...", parse_tests, FIELD(tests),
     "tests to run (default: the three mesh tests, on each engine)"},
    {0, "transport", NULL, "NAME", parse_transport, FIELD(transport),
     "use this transport alone (default: auto, the best for each pair)"},
    {0, "nic", NULL, "NAME,...", parse_nics, FIELD(nics),
     "measure between hosts on these devices only"},
    {'b', "size", "bufferSize", "SIZE", parse_size, FIELD(message_bytes),
     "message size: 512 (MiB), 64K, 4G (default: the plateau's)"},
    {'o', "output", NULL, "DIR", parse_text, FIELD(output),
     "the run's folder (default: a new dated one)"},
    {0, "serial", NULL, NULL, parse_flag, FIELD(serial), "measure one pair at a time"},
    {0, "timeout", NULL, "SECONDS", parse_seconds, FIELD(timeout),
     "give up on a cell after this long (default: from its size)"},
    {0, "share-devices", NULL, NULL, parse_flag, FIELD(share_devices),
     "let several ranks use one device"},
    {'d', "no-binding", "disableAffinity", NULL, parse_flag, FIELD(no_binding),
     "do not bind workers and their memory near their devices"},
    {0, "dry-run", NULL, NULL, parse_flag, FIELD(dry_run),
     "print the endpoints, paths and rounds, and measure nothing"},
    {'l', "list", NULL, NULL, parse_flag, FIELD(list), "the same as 'meshbw list'"},
    {'h', "help", NULL, NULL, parse_flag, FIELD(help), "print this help"},
    {0, "version", NULL, NULL, parse_flag, FIELD(version), "print the version"},
};
enum { ROW_COUNT = sizeof rows / sizeof *rows };

static int code_of(const struct option_row *row)
{
    return row->letter ? row->letter : FIRST_LONG_CODE + (int)(row - rows);
}

static const struct option_row *row_of(int code)
{
    for (const struct option_row *row = rows; row < rows + ROW_COUNT; row++)
        if (code_of(row) == code)
            return row;
    return NULL;
}

static void describe_to_getopt(char *letters, struct option *names)
{
    /* '-' returns bare words in place, so that several can follow one -t. */
    letters = stpcpy(letters, "-:");
    for (const struct option_row *row = rows; row < rows + ROW_COUNT; row++) {
        int has_value = row->value ? required_argument : no_argument;
        *names++ = (struct option){row->name, has_value, NULL, code_of(row)};
        if (row->nvbandwidth_name)
            *names++ = (struct option){row->nvbandwidth_name, has_value, NULL, code_of(row)};
        if (row->letter)
            letters += sprintf(letters, "%c%s", row->letter, row->value ? ":" : "");
    }
}

static bool apply(const struct option_row *row, struct options *out, struct error *error)
{
    struct error cause;
    if (row->parse(optarg, (char *)out + row->field, &cause))
        return true;
    if (row->letter)
        return fail(error, ERROR_FAILED, "-%c: %s", row->letter, cause.text);
    return fail(error, ERROR_FAILED, "--%s: %s", row->name, cause.text);
}

static bool refuse_word(const char *word, struct error *error)
{
    struct test test;
    if (catalog_find(word, &test))
        return fail(error, ERROR_FAILED, "'%s' is a test: write -t %s", word, word);
    return fail(error, ERROR_FAILED, "there is no command '%s'; see 'meshbw --help'", word);
}

bool options_parse(int argc, char **argv, struct options *out, struct error *error)
{
    char letters[2 * ROW_COUNT + 3];
    struct option names[2 * ROW_COUNT + 1] = {0};
    describe_to_getopt(letters, names);

    *out = (struct options){.argc = argc, .argv = argv};
    const struct option_row *row = NULL;
    optind = 0;
    for (int code, word = 1; (code = getopt_long(argc, argv, letters, names, NULL)) != -1;
         word = optind) {
        if (code == ':')
            return fail(error, ERROR_FAILED, "%s needs a value: %s", argv[word],
                        row_of(optopt)->value);
        if (code == '?' && row_of(optopt))
            return fail(error, ERROR_FAILED, "--%s takes no value", row_of(optopt)->name);
        if (code == '?')
            return fail(error, ERROR_FAILED, "there is no option '%s'; see 'meshbw --help'",
                        argv[word]);
        if (code != 1)
            row = row_of(code);
        else if (!row || row->parse != parse_tests)
            row = strcmp(optarg, "list") == 0 ? row_of('l') : NULL;
        if (!row)
            return refuse_word(optarg, error);
        if (!apply(row, out, error))
            return false;
    }
    return optind == argc || refuse_word(argv[optind], error);
}

void options_print_help(FILE *out)
{
    fputs("meshbw measures the bandwidth and latency of every link in a cluster.\n\n"
          "  mpirun --hostfile HOSTS meshbw [OPTIONS]   measure a cluster\n"
          "  meshbw [OPTIONS]                           measure this machine's devices\n"
          "  meshbw list                                tests, devices and transports\n\n"
          "Options:\n",
          out);
    for (const struct option_row *row = rows; row < rows + ROW_COUNT; row++) {
        char letter[8] = "", usage[64];
        if (row->letter)
            snprintf(letter, sizeof letter, "-%c,", row->letter);
        snprintf(usage, sizeof usage, "%-3s --%s %s", letter, row->name,
                 row->value ? row->value : "");
        fprintf(out, "  %-23s %s\n", usage, row->help);
    }
    fputs("\nExit status: 0 pass, 1 a fault was found, 2 could not start, 3 incomplete.\n", out);
}
