#include "bench/options.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MIN_MESSAGE_BYTES = 256,
    MAX_TIMEOUT = 86400,
    MAX_DAYS = 365,
    MAX_PARTNERS = 256,
    MAX_REPEATS = 1000000,
    DEFAULT_SAMPLES = 3,
    DEFAULT_LOOPS = 16,
    FIRST_LONG_CODE = 256
};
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

/* A criterion that was dropped in silence could pass a bad cluster. */
static bool parse_once(const char *text, void *field, struct error *error)
{
    return *(const char **)field
               ? fail(error, ERROR_FAILED, "it is given twice; join the two into one")
               : parse_text(text, field, error);
}

static bool parse_transport(const char *text, void *field, struct error *error)
{
    *(const char **)field = nullptr;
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

static bool parse_duration(const char *text, void *field, struct error *error)
{
    static const struct {
        const char *name;
        double seconds;
    } units[] = {{"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}};
    char *unit;
    double number = strtod(text, &unit);
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        double seconds = *(double *)field = number * units[i].seconds;
        if (strcasecmp(unit, units[i].name) == 0 && seconds >= 1 && seconds <= MAX_DAYS * 86400)
            return true;
    }
    return fail(error, ERROR_FAILED,
                "'%s' is not a time from 1s to %dd; write it with a unit: 90s, 30m, 8h", text,
                MAX_DAYS);
}

static bool parse_ratio(const char *text, void *field, struct error *error)
{
    char *end;
    double ratio = strtod(text, &end);
    if (*end == ':')
        ratio /= strtod(end + 1, &end);
    *(double *)field = ratio;
    return (!*end && ratio >= 1 && isfinite(ratio)) ||
           fail(error, ERROR_FAILED, "'%s' is not a ratio of 1 or more; write 2 or 3:2", text);
}

static bool parse_whole(const char *text, int *out, int least, int most, struct error *error)
{
    char *end;
    long number = strtol(text, &end, 10);
    *out = (int)number;
    return (end != text && !*end && number >= least && number <= most) ||
           fail(error, ERROR_FAILED, "'%s' is not a whole number from %d to %d", text, least, most);
}

static bool parse_peers(const char *text, void *field, struct error *error)
{
    return parse_whole(text, field, 1, MAX_PARTNERS, error);
}

static bool parse_repeats(const char *text, void *field, struct error *error)
{
    return parse_whole(text, field, 1, MAX_REPEATS, error);
}

static bool parse_count(const char *text, void *field, struct error *error)
{
    return parse_whole(text, field, 1, INT32_MAX, error);
}

static bool parse_percent(const char *text, void *field, struct error *error)
{
    char *end;
    double percent = strtod(text, &end);
    *(double *)field = percent / 100;
    return (!strcmp(end, "%") && percent > 0 && percent < 100) ||
           fail(error, ERROR_FAILED,
                "'%s' is not a share between 0%% and 100%%; write it as in 2%%", text);
}

static bool parse_run(const char *text, void *field, struct error *error)
{
    struct run_list *runs = field;
    if (runs->count == MAX_RUNS)
        return fail(error, ERROR_FAILED, "give at most %d runs", MAX_RUNS);
    return parse_text(text, &runs->paths[runs->count++], error);
}

static bool parse_byte(const char *text, void *field, struct error *error)
{
    return parse_whole(text, field, 0, UINT8_MAX, error);
}

static bool parse_service_level(const char *text, void *field, struct error *error)
{
    return parse_whole(text, field, 0, 15, error);
}

static bool parse_queue_pairs(const char *text, void *field, struct error *error)
{
    return parse_whole(text, field, 1, MAX_QUEUE_PAIRS, error);
}

static bool parse_either(const char *text, void *field, const char *one, const char *other,
                         struct error *error)
{
    *(const char **)field = text;
    return !strcmp(text, one) || !strcmp(text, other) ||
           fail(error, ERROR_FAILED, "'%s' is neither %s nor %s", text, one, other);
}

static bool parse_ipu_topology(const char *text, void *field, struct error *error)
{
    return parse_either(text, field, "mesh", "torus", error);
}

static bool parse_gw_topology(const char *text, void *field, struct error *error)
{
    return parse_either(text, field, "looped", "switched", error);
}

static bool parse_list(const char *text, void *field, struct error *error)
{
    (void)text, (void)error;
    *(enum job_kind *)field = JOB_LIST;
    return true;
}

static bool parse_nothing(const char *text, void *field, struct error *error)
{
    (void)text, (void)field, (void)error;
    return true;
}

static const struct {
    const char *word, *usage, *help;
    int least_runs, most_runs;
} jobs[] = {
    [JOB_MEASURE] = {"", "[mpirun ...] meshbw [OPTIONS]",
                     "measure and judge a cluster, or this machine"},
    [JOB_LIST] = {"list", "meshbw list", "tests, devices and transports"},
    [JOB_DOCTOR] = {"doctor", "[mpirun ...] meshbw doctor",
                    "what would stop or spoil a run, and the fix"},
    [JOB_CHECK] = {"check", "meshbw check RUN [OPTIONS]", "judge a stored run", 1, 1},
    [JOB_COMPARE] = {"compare", "meshbw compare BEFORE AFTER...",
                     "find regressions, or set layouts side by side", 2, MAX_RUNS},
    [JOB_REPORT] = {"report", "meshbw report RUN [OPTIONS]",
                    "convert a stored run, to standard output", 1, 1},
    [JOB_TOPO] = {"topo", "meshbw topo [OPTIONS]", "devices, NICs, cores and their distances"},
};
enum { JOB_COUNT = sizeof jobs / sizeof *jobs };

/* The jobs that take an option. */
enum {
    MEASURE = 1 << JOB_MEASURE | 1 << JOB_LIST,
    SET_UP = MEASURE | 1 << JOB_DOCTOR,
    JUDGE = MEASURE | 1 << JOB_CHECK | 1 << JOB_REPORT,
    COUNT = JUDGE | 1 << JOB_DOCTOR,
    TOPO = 1 << JOB_TOPO,
    COMPARE = 1 << JOB_COMPARE,
    NAME = MEASURE | COMPARE,
    REPORT = 1 << JOB_REPORT,
    PRINT = 1 << JOB_CHECK | 1 << JOB_DOCTOR | TOPO | COMPARE | REPORT,
    ANY = (1 << JOB_COUNT) - 1,
};

#define FIELD(name) offsetof(struct options, name)

static const struct option_row {
    char letter;
    unsigned jobs;
    const char *name;
    const char *nvbandwidth_name;
    const char *value; /* NULL for a flag */
    option_parser *parse;
    size_t field;
    const char *help;
} rows[] = {
    {'t', MEASURE, "test", "testcase", "TEST...", parse_tests, FIELD(tests),
     "tests to run (default: the three mesh tests, on each engine)"},
    {'b', MEASURE, "size", "bufferSize", "SIZE", parse_size, FIELD(message_bytes),
     "message size: 512 (MiB), 64K, 4G (default: the plateau's)"},
    {'i', MEASURE, "samples", "testSamples", "N", parse_repeats, FIELD(samples),
     "time at least N loops (default: until the median is known)"},
    {0, MEASURE, "loops", "loopCount", "N", parse_repeats, FIELD(loops),
     "messages in a loop (default: 16; without -i, 3 loops are timed)"},
    {'m', MEASURE, "mean", "useMean", nullptr, parse_flag, FIELD(use_mean),
     "give the mean, stalls included, and not the median"},
    {'s', MEASURE, "skipVerification", nullptr, nullptr, parse_nothing, 0,
     "no effect: data is always checked, outside the timing"},
    {'o', MEASURE, "output", nullptr, "DIR", parse_text, FIELD(output),
     "the run's folder (default: a new dated one)"},
    {0, MEASURE, "resume", nullptr, "DIR", parse_text, FIELD(resume),
     "measure what the incomplete run in DIR lacks"},
    {0, MEASURE, "like", nullptr, "RUN", parse_text, FIELD(like),
     "repeat the tests, sizes, pairs, seed and settings of RUN"},
    {0, MEASURE, "flows", nullptr, "FILE", parse_once, FIELD(flows),
     "a CSV file of flows to run together"},
    {0, MEASURE, "seed", nullptr, "N", parse_count, FIELD(seed),
     "the seed of random patterns (default: a new one)"},
    {0, MEASURE, "sweep", nullptr, nullptr, parse_flag, FIELD(sweep),
     "measure the curve over message sizes"},
    {0, MEASURE, "sweep-sms", nullptr, nullptr, parse_flag, FIELD(sweep_sms),
     "find the fewest SMs that reach 95% of each kernel's peak"},
    {0, MEASURE, "duration", nullptr, "TIME", parse_duration, FIELD(duration),
     "soak for this long, checking every copy: 90s, 30m, 8h"},
    {0, MEASURE, "peers", nullptr, "K", parse_peers, FIELD(peers),
     "give each endpoint K partners, and more to suspects"},
    {0, MEASURE, "serial", nullptr, nullptr, parse_flag, FIELD(serial),
     "measure one pair at a time"},
    {0, MEASURE, "timeout", nullptr, "SECONDS", parse_seconds, FIELD(timeout),
     "give up on a cell after this long (default: from sizes and rates)"},
    {0, MEASURE, "force", nullptr, nullptr, parse_flag, FIELD(force),
     "load devices that another job is using"},
    {0, MEASURE, "dry-run", nullptr, nullptr, parse_flag, FIELD(dry_run),
     "print the endpoints, paths and rounds, and measure nothing"},
    {'l', MEASURE, "list", nullptr, nullptr, parse_list, FIELD(job), "the same as 'meshbw list'"},
    {0, SET_UP, "transport", nullptr, "NAME", parse_transport, FIELD(transport),
     "use this transport alone (default: auto, the best for each pair)"},
    {0, SET_UP, "nic", nullptr, "NAME,...", parse_nics, FIELD(nics),
     "measure between hosts on these devices only"},
    {0, SET_UP, "share-devices", nullptr, nullptr, parse_flag, FIELD(share_devices),
     "let several ranks use one device"},
    {'d', SET_UP, "no-binding", "disableAffinity", nullptr, parse_flag, FIELD(no_binding),
     "do not bind workers and their memory near their devices"},
    {0, SET_UP, "gid-index", nullptr, "N", parse_byte, FIELD(rdma.gid_index),
     "roce: the GID (default: a routable RoCE v2 one of each port)"},
    {0, SET_UP, "traffic-class", nullptr, "N", parse_byte, FIELD(rdma.traffic_class),
     "roce: the traffic class (default: NCCL_IB_TC, or 0)"},
    {0, SET_UP, "service-level", nullptr, "N", parse_service_level, FIELD(rdma.service_level),
     "roce: the service level (default: NCCL_IB_SL, or 0)"},
    {0, SET_UP, "queue-pairs", nullptr, "N", parse_queue_pairs, FIELD(rdma.queue_pairs),
     "roce: queue pairs for each peer"},
    {0, SET_UP, "sp-block", nullptr, "N", parse_count, FIELD(layout.sp_block),
     "hccs: devices in a logical SuperPoD (default: the job's own split)"},
    {0, SET_UP, "rank-table", nullptr, "FILE", parse_once, FIELD(layout.rank_table),
     "hccs: the job's rank table (default: RANK_TABLE_FILE)"},
    {0, SET_UP, "ipu-topology", nullptr, "SHAPE", parse_ipu_topology, FIELD(layout.ipu_topology),
     "ipulink: mesh or torus, as cabled (default: Poplar's answer)"},
    {0, SET_UP, "gw-topology", nullptr, "SHAPE", parse_gw_topology, FIELD(layout.gw_topology),
     "ipulink: GW-Links are looped (the default) or switched"},
    {0, COUNT, "expect", nullptr, "COUNTS", parse_once, FIELD(criteria.expect),
     "fail below these: hosts=144,devices=576,domains=8"},
    {0, COUNT, "topology", nullptr, "FILE", parse_once, FIELD(criteria.topology),
     "Slurm's topology.conf, or a CSV file of the cabling"},
    {0, JUDGE, "limits", nullptr, "FILE", parse_once, FIELD(criteria.limits),
     "a CSV file of the site's floors and ceilings"},
    {0, JUDGE, "oversubscription", nullptr, "RATIO", parse_ratio, FIELD(criteria.oversubscription),
     "fail an uplink that is shared by more than this: 2, 3:2"},
    {0, NAME, "label", nullptr, "TEXT", parse_run, FIELD(labels),
     "a name for the run; in compare, once for each run"},
    {0, COMPARE, "tolerance", nullptr, "PERCENT", parse_percent, FIELD(tolerance),
     "the smallest change that counts: 2%"},
    {0, COMPARE, "baseline", nullptr, "RUN", parse_run, FIELD(baselines),
     "another run like BEFORE, to show their spread; repeatable"},
    {0, COMPARE, "layouts", nullptr, nullptr, parse_flag, FIELD(layouts),
     "set runs with different paths side by side"},
    {0, REPORT, "matrix", nullptr, "TEST", parse_text, FIELD(matrix),
     "with --format csv: one test, as a square"},
    {0, TOPO, "input", nullptr, "XML", parse_text, FIELD(input),
     "read another machine's hwloc XML"},
    {0, TOPO, "check-gres", nullptr, "FILE", parse_text, FIELD(check_gres),
     "say where a gres.conf disagrees with the machine"},
    {0, PRINT, "format", nullptr, "NAME", parse_text, FIELD(format),
     "text or json; also html, csv, junit, prometheus or gres, by command"},
    {'h', ANY, "help", nullptr, nullptr, parse_flag, FIELD(help), "print this help"},
    {0, ANY, "version", nullptr, nullptr, parse_flag, FIELD(version), "print the version"},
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
    return nullptr;
}

static void describe_to_getopt(char *letters, struct option *names)
{
    /* '-' returns bare words in place, so that several can follow one -t. */
    letters = stpcpy(letters, "-:");
    for (const struct option_row *row = rows; row < rows + ROW_COUNT; row++) {
        int has_value = row->value ? required_argument : no_argument;
        *names++ = (struct option){row->name, has_value, nullptr, code_of(row)};
        if (row->nvbandwidth_name)
            *names++ = (struct option){row->nvbandwidth_name, has_value, nullptr, code_of(row)};
        if (row->letter)
            letters += sprintf(letters, "%c%s", row->letter, row->value ? ":" : "");
    }
}

/* `name` is the one that the user gave. */
static bool apply(const struct option_row *row, const char *name, struct options *out,
                  struct error *error)
{
    struct error cause;
    if (row->parse(optarg, (char *)out + row->field, &cause))
        return true;
    if (row->letter)
        return fail(error, ERROR_FAILED, "-%c: %s", row->letter, cause.text);
    return fail(error, ERROR_FAILED, "--%s: %s", name, cause.text);
}

static bool refuse_word(const char *word, struct error *error)
{
    struct test test;
    if (catalog_find(word, &test))
        return fail(error, ERROR_FAILED, "'%s' is a test: write -t %s", word, word);
    return fail(error, ERROR_FAILED, "there is no command '%s'; see 'meshbw --help'", word);
}

/* A bare word names the job, or a run to read. */
static bool take_word(const char *word, struct options *out, struct error *error)
{
    if (jobs[out->job].most_runs == 1 && out->runs.count)
        return fail(error, ERROR_FAILED, "%s takes one run, and '%s' is a second",
                    jobs[out->job].word, word);
    if (jobs[out->job].most_runs)
        return parse_run(word, &out->runs, error);
    if (out->job != JOB_MEASURE)
        return fail(error, ERROR_FAILED, "%s takes no '%s'; see 'meshbw --help'",
                    jobs[out->job].word, word);
    for (int job = JOB_MEASURE + 1; job < JOB_COUNT; job++)
        if (strcmp(word, jobs[job].word) == 0) {
            out->job = job;
            return true;
        }
    return refuse_word(word, error);
}

/* A layout's option is for the one transport that starts its help. Any other would ignore it. */
static bool check_layout_option(const struct option_row *row, const char *transport,
                                struct error *error)
{
    int length = (int)strcspn(row->help, ":");
    return !transport || row->field - FIELD(layout) >= sizeof(struct layout_options) ||
           (!strncmp(transport, row->help, length) && !transport[length]) ||
           fail(error, ERROR_FAILED, "--%s is for the %.*s transport; leave out --transport %s",
                row->name, length, row->help, transport);
}

static bool check_together(const struct options *options, const bool given[ROW_COUNT],
                           struct error *error)
{
    for (int i = 0; i < ROW_COUNT; i++)
        if (given[i] && !(rows[i].jobs & 1 << options->job))
            return fail(error, ERROR_FAILED, "--%s is not an option of %s; see 'meshbw --help'",
                        rows[i].name,
                        options->job == JOB_MEASURE ? "measuring" : jobs[options->job].word);
    for (int i = 0; i < ROW_COUNT; i++)
        if (given[i] && !check_layout_option(&rows[i], options->transport, error))
            return false;
    int least = jobs[options->job].least_runs;
    if (options->runs.count < least && !options->help && !options->version)
        return fail(error, ERROR_FAILED,
                    "%s needs %s: a folder, run.json, cells.csv or nvbandwidth log",
                    jobs[options->job].word, least > 1 ? "two runs" : "a run");
    if (options->resume && options->output)
        return fail(error, ERROR_FAILED, "--resume adds to the run's own folder; leave out -o");
    return true;
}

bool options_parse(int argc, char **argv, struct options *out, struct error *error)
{
    char letters[2 * ROW_COUNT + 3];
    struct option names[2 * ROW_COUNT + 1] = {0};
    describe_to_getopt(letters, names);

    *out = (struct options){.argc = argc, .argv = argv, .rdma = {-1, -1, -1, -1}};
    bool given[ROW_COUNT] = {false};
    const struct option_row *row = nullptr;
    optind = 0;
    for (int code, word = 1, named = 0;
         (code = getopt_long(argc, argv, letters, names, &named)) != -1; word = optind) {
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
        else if (row && row->parse != parse_tests)
            row = nullptr;
        if (!(row ? apply(row, names[named].name, out, error) : take_word(optarg, out, error)))
            return false;
        if (row)
            given[row - rows] = true;
    }
    for (; optind < argc; optind++)
        if (!take_word(argv[optind], out, error))
            return false;
    return check_together(out, given, error);
}

struct repeats options_repeats(const struct options *options)
{
    uint64_t samples = options->samples ? options->samples : DEFAULT_SAMPLES;
    uint64_t loops = options->loops ? options->loops : DEFAULT_LOOPS;
    return (struct repeats){options->samples || options->loops ? samples * loops : 0,
                            options->use_mean, options->timeout == 0};
}

bool options_want_json(const struct options *options, bool *out, char why[WHY_BYTES])
{
    const char *format = options->format ? options->format : "text";
    *out = !strcasecmp(format, "json");
    return *out || !strcasecmp(format, "text") ||
           explain(why, "--format: %s prints text or json, not '%.80s'", jobs[options->job].word,
                   format);
}

static const char *heading_of(unsigned takers)
{
    switch (takers) {
    case MEASURE:
        return "Measuring";
    case SET_UP:
        return "Measuring and doctor";
    case COUNT:
        return "Measuring, check, report and doctor";
    case JUDGE:
        return "Judging, after measuring or in check and report";
    case TOPO:
        return "topo";
    case NAME:
        return "Measuring and compare";
    case COMPARE:
        return "compare";
    case REPORT:
        return "report";
    case PRINT:
        return "check, compare, doctor, report and topo";
    default:
        return "Any command";
    }
}

void options_print_help(FILE *out)
{
    fputs("meshbw measures every link in a cluster, and names the parts that are faulty.\n\n", out);
    for (int job = 0; job < JOB_COUNT; job++)
        fprintf(out, "  %-31s %s\n", jobs[job].usage, jobs[job].help);
    fprintf(out, "  %-31s %s\n", "[mpirun ...] meshbw nvbandwidth",
            "that tool's flags and output; see its --help");
    for (const struct option_row *row = rows; row < rows + ROW_COUNT; row++) {
        if (row == rows || row->jobs != row[-1].jobs)
            fprintf(out, "\n%s:\n", heading_of(row->jobs));
        char letter[8] = "", usage[64];
        if (row->letter)
            snprintf(letter, sizeof letter, "-%c,", row->letter);
        snprintf(usage, sizeof usage, "%-3s --%s %s", letter, row->name,
                 row->value ? row->value : "");
        fprintf(out, "  %-28s %s\n", usage, row->help);
    }
    fputs("\nExit status: 0 pass, 1 a fault was found, 2 could not start, 3 incomplete.\n", out);
}
