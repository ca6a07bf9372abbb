/* The text format, and the perf format, which shares its lines for what went wrong. */
#include <math.h>
#include <stdlib.h>

#include "bench/nvbandwidth/output.h"
#include "report/alloc.h"
#include "report/text.h"

enum { CELL_WIDTH = 10, LEAST_LABEL_WIDTH = 2 };

/* One line, whatever the arguments hold. */
__attribute__((format(printf, 2, 3))) static void say(FILE *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *line = format_text_list(format, arguments);
    va_end(arguments);
    text_print_safely(out, line);
    fputc('\n', out);
    free(line);
}

static int rank_width(uint32_t rank_count)
{
    return snprintf(nullptr, 0, "%u", rank_count - 1);
}

static const char *perf_unit(const struct figures *figures)
{
    return figures->facts.unit == UNIT_GBPS ? "+GB/s" : "-ns";
}

static void print_version(void)
{
    puts("nvbandwidth Version: " IMITATED_VERSION "\nBuilt from Git version: " BUILT_FROM);
}

/* Both of nvbandwidth's CUDA versions are the driver's. From v0.10 it spells them out. */
static void print_drivers(const struct gpus *gpus, bool spelt_out)
{
    const struct device *device = &gpus->seats[0].survey->devices[0];
    int code = device->interface_version;
    char *version = spelt_out ? format_text("%d.%d (%d)", code / 1000, code % 1000 / 10, code)
                              : format_text("%d", code);
    printf("CUDA Runtime Version: %s\nCUDA Driver Version%s: %s\n", version,
           spelt_out ? " (API)" : "", version);
    free(version);
    say(stdout, "Driver Version: %s", device->driver);
}

static void begin(struct output *output, const char *mpi)
{
    (void)output;
    print_version();
    putchar('\n');
    if (mpi)
        say(stdout, "MPI version: %s", mpi);
}

static void warning(struct output *output, const char *text)
{
    (void)output;
    say(stdout, "%s", text);
}

static void devices(struct output *output, const struct gpus *gpus)
{
    (void)output;
    print_drivers(gpus, false);
    putchar('\n');
    if (!gpus->multinode)
        say(stdout, "%s", gpus->seats[0].survey->host.name);
    for (uint32_t i = 0; i < gpus->count; i++) {
        struct seat seat = gpus->seats[i];
        char *model = seat_model(seat);
        if (gpus->multinode)
            say(stdout, "Process %*u (%s): device %d: %s", rank_width(gpus->count), i,
                seat.survey->host.name, seat.index, model);
        else
            printf("Device %u: %s\n", i, model);
        free(model);
    }
    putchar('\n');
}

static void unknown(struct output *output, const char *word, const char *why)
{
    (void)output, (void)word;
    say(stdout, "ERROR: %s", why);
}

/*
 * DCGM counts only the bare line. A reason needs the name with it, as v0.11 has it, or SuperBench
 * takes the test before for waived.
 */
static void waived(struct output *output, const struct testcase *testcase, const char *why)
{
    (void)output;
    if (testcase_is_newer(testcase))
        say(stdout, "Waived %s: %s", testcase->name, why);
    else
        puts("Waived: ");
}

static void running(struct output *output, const struct testcase *testcase)
{
    (void)output;
    printf("Running %s.\n", testcase->name);
}

static void print_matrix(const struct matrix *matrix, enum nvbandwidth_layout layout)
{
    int digits = rank_width(matrix->rows);
    printf("%s\n%*s", matrix->title,
           LEAST_LABEL_WIDTH + (layout == LAYOUT_BISECTION ? 2 * digits : 0), "");
    for (uint32_t column = 0; column < matrix->columns; column++)
        printf("%*u", CELL_WIDTH, column);
    const double *value = matrix->values;
    for (uint32_t row = 0; row < matrix->rows; row++) {
        if (layout == LAYOUT_BISECTION)
            printf("\n%*u->%*u", digits, row, digits,
                   nvbandwidth_pair(layout, matrix->rows, row, 0).src);
        else
            printf("\n%*u", LEAST_LABEL_WIDTH, row);
        for (uint32_t column = 0; column < matrix->columns; column++, value++)
            if (isnan(*value))
                printf("%*s", CELL_WIDTH, "N/A");
            else
                printf("%*.2f", CELL_WIDTH, *value);
    }
    fputs("\n\n", stdout);
}

static void print_totals(const struct arguments *arguments, const struct figures *figures,
                         const struct matrix *matrix)
{
    struct totals totals = figures_total(matrix);
    const char *key = matrix->key;
    if (arguments->perf_formatter)
        printf("&&&& PERF %s %.2f %s\n", key, totals.sum, perf_unit(figures));
    else
        printf("SUM %s %.2f\n", key, totals.sum);
    if (arguments->verbose)
        printf("MIN %s %.2f\nMAX %s %.2f\nAVG %s %.2f\n", key, totals.least, key, totals.most, key,
               totals.mean);
    putchar('\n');
}

static void print_failures(const struct figures *figures)
{
    for (size_t i = 0; i < json_array_size(figures->failures); i++)
        say(stdout, "Error: %s", json_string_value(json_array_get(figures->failures, i)));
}

/* Scripts take a SUM line for a pass, so a test with a failed cell has none. */
static void measured(struct output *output, const struct testcase *testcase,
                     const struct figures *figures)
{
    (void)testcase;
    bool passed = !json_array_size(figures->failures);
    for (int i = 0; i < figures->matrix_count; i++) {
        print_matrix(&figures->matrices[i], figures->facts.layout);
        if (passed)
            print_totals(output->arguments, figures, &figures->matrices[i]);
    }
    print_failures(figures);
    if (!passed)
        putchar('\n');
}

static void broken(struct output *output, const struct testcase *testcase, const char *why)
{
    (void)output;
    say(stdout, "Error: %s: %s", testcase->name, why);
}

/* nvbandwidth's closing NOTE is left out: Azure's health check reads it as figures. */
static void end(struct output *output, bool passed, const char *error)
{
    (void)output, (void)passed;
    if (error)
        say(stderr, "ERROR: %s", error);
}

const struct format text_format = {begin,   warning,  devices, unknown, waived,
                                   running, measured, broken,  end};

/* ---- perf ---- */

static void perf_begin(struct output *output, const char *mpi)
{
    (void)output, (void)mpi;
    print_version();
}

static void perf_devices(struct output *output, const struct gpus *gpus)
{
    (void)output;
    print_drivers(gpus, true);
    printf("Devices: %u\n", gpus->count);
}

static void perf_measured(struct output *output, const struct testcase *testcase,
                          const struct figures *figures)
{
    (void)output;
    for (const struct matrix *matrix = figures->matrices;
         matrix < figures->matrices + figures->matrix_count; matrix++)
        for (size_t i = 0; i < (size_t)matrix->rows * matrix->columns; i++)
            if (!isnan(matrix->values[i]))
                printf("&&&& PERF nvbandwidth/%s/GPU%zu/GPU%zu %g %s\n", testcase->name,
                       i / matrix->columns, i % matrix->columns, matrix->values[i],
                       perf_unit(figures));
    print_failures(figures);
}

static void perf_end(struct output *output, bool passed, const char *error)
{
    (void)output;
    if (error)
        say(stdout, "ERROR: %s", error);
    printf("&&&& nvbandwidth test %s\n", passed ? "PASSED" : "FAILED");
}

const struct format perf_format = {.begin = perf_begin,
                                   .devices = perf_devices,
                                   .unknown = unknown,
                                   .measured = perf_measured,
                                   .broken = broken,
                                   .end = perf_end};
