#include "report/text_matrix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "report/alloc.h"
#include "report/escape.h"
#include "report/text_line.h"

enum {
    MOST_NUMERIC_ENDPOINTS = 8,
    MOST_LISTED_ENDPOINTS = 128,
    MOST_MAP_COLUMNS = 89, /* 18 hosts of 4, with gaps */
    MOST_POOLS = 64,
    FIGURE_COLUMNS = 9,
    SHORTEST_NAME = 8,
    LONGEST_NAME = 40,
};

/* From best to worst: a pool shows the last that it holds. */
enum shade {
    SHADE_ABSENT,
    SHADE_BETTER,
    SHADE_USUAL,
    SHADE_UNSURE,
    SHADE_DIP,
    SHADE_POOR,
    SHADE_BAD,
    SHADE_UNSUPPORTED,
    SHADE_NOT_RUN,
    SHADE_TIMEOUT,
    SHADE_UNREACHABLE,
    SHADE_FAILED,
    SHADE_CORRUPT,
    SHADE_COUNT,
};

static const struct {
    const char *colour; /* an SGR parameter */
    enum cell_status status;
    char mark;
} shades[SHADE_COUNT] = {
    [SHADE_ABSENT] = {"0", CELL_ABSENT, '\\'},
    [SHADE_BETTER] = {"36", CELL_OK, '+'},
    [SHADE_USUAL] = {"32", CELL_OK, '.'},
    [SHADE_UNSURE] = {"32", CELL_OK, ','},
    [SHADE_DIP] = {"33", CELL_OK, 'o'},
    [SHADE_POOR] = {"1;33", CELL_OK, '*'},
    [SHADE_BAD] = {"1;31", CELL_OK, '#'},
    [SHADE_UNSUPPORTED] = {"35", CELL_UNSUPPORTED, 'S'},
    [SHADE_NOT_RUN] = {"35", CELL_NOT_RUN, 'N'},
    [SHADE_TIMEOUT] = {"7;31", CELL_TIMEOUT, 'T'},
    [SHADE_UNREACHABLE] = {"7;31", CELL_UNREACHABLE, 'U'},
    [SHADE_FAILED] = {"7;31", CELL_FAILED, 'F'},
    [SHADE_CORRUPT] = {"7;31", CELL_CORRUPT, 'C'},
};

/* The shortfall at which each shade starts. Healthy latencies scatter more than bandwidths. */
static const struct steps {
    double dip, poor, bad;
} steps_by_unit[] = {[UNIT_GBPS] = {0.03, 0.1, 0.3}, [UNIT_MICROSECONDS] = {0.1, 0.3, 1}};

struct view {
    FILE *out;
    bool colour;
    const struct test_summary *summary;
    const struct run *run;
    bool used[SHADE_COUNT];
};

/* The rows and columns of a heat map. Pool p holds the endpoints [first[p], first[p + 1]). */
struct pools {
    uint32_t count;
    uint32_t first[MOST_MAP_COLUMNS + 1];
    int column[MOST_MAP_COLUMNS];
    int columns;
};

static enum shade shade_of(const struct test_summary *summary, const struct cell *cell)
{
    if (cell->status != CELL_OK) {
        enum shade shade = SHADE_ABSENT;
        while (shades[shade].status != cell->status)
            shade++;
        return shade;
    }
    const struct steps *steps = &steps_by_unit[summary->test->unit];
    double shortfall = summary_shortfall(summary, cell);
    if (fabs(shortfall) < steps->dip)
        return SHADE_USUAL;
    if (shortfall < steps->poor &&
        fabs(cell->value - summary_median(summary, cell)) <= cell->uncertainty)
        return SHADE_UNSURE;
    if (shortfall < 0)
        return SHADE_BETTER;
    if (shortfall < steps->poor)
        return SHADE_DIP;
    return shortfall < steps->bad ? SHADE_POOR : SHADE_BAD;
}

static void print_shaded(struct view *view, enum shade shade, int width, const char *text)
{
    view->used[shade] = true;
    int padding = width - (int)strlen(text);
    fprintf(view->out, "%*s", padding > 0 ? padding : 0, "");
    if (view->colour)
        fprintf(view->out, "\033[%sm%s\033[0m", shades[shade].colour, text);
    else
        fputs(text, view->out);
}

static void print_mark(struct view *view, enum shade shade, int width)
{
    print_shaded(view, shade, width, (char[]){shades[shade].mark, '\0'});
}

static void print_cell(struct view *view, uint32_t src, uint32_t dst)
{
    static const struct cell unlisted = {.status = CELL_ABSENT};
    const struct cell *cell = run_cell(view->run, view->summary->test, src, dst);
    cell = cell ? cell : &unlisted;
    enum shade shade = shade_of(view->summary, cell);
    if (cell->status == CELL_OK)
        print_shaded(view, shade, FIGURE_COLUMNS, text_figure(cell->value).text);
    else if (cell->status == CELL_ABSENT)
        print_shaded(view, shade, FIGURE_COLUMNS, "-");
    else
        print_mark(view, shade, FIGURE_COLUMNS);
}

static char *row_name(const struct run *run, uint32_t endpoint, bool with_device)
{
    char *name = with_device ? run_endpoint_name(run, endpoint) : nullptr;
    char *safe = escape_text(name ? name : run->endpoints[endpoint].host, KEEP_ASCII);
    free(name);
    return safe;
}

/* The width of the longest name, as far as the rest of a line of `taken` columns allows. */
static int name_width(const struct run *run, bool with_device, int taken)
{
    double longest = 0;
    for (uint32_t i = 0; i < run->endpoint_count; i++) {
        char *name = row_name(run, i, with_device);
        longest = fmax(longest, (double)strlen(name));
        free(name);
    }
    return (int)fmin(longest, fmin(LONGEST_NAME, fmax(SHORTEST_NAME, TEXT_COLUMNS - taken)));
}

/* A long name loses its domain and then its start, since hosts are numbered at the end. */
static void print_name(const struct view *view, uint32_t endpoint, bool with_device, int width)
{
    char *name = row_name(view->run, endpoint, with_device);
    char *dot = strchr(name, '.');
    if ((int)strlen(name) > width && dot && !strchr("0123456789", dot[1])) {
        const char *rest = dot + strspn(dot, ".-0123456789abcdefghijklmnopqrstuvwxyz");
        memmove(dot, rest, strlen(rest) + 1);
    }
    int excess = (int)strlen(name) - width;
    if (excess > 0)
        fprintf(view->out, "~%s", name + excess + 1);
    else
        fprintf(view->out, "%-*s", width, name);
    free(name);
}

static void print_status_legend(struct view *view)
{
    bool any = false;
    for (enum shade shade = SHADE_UNSUPPORTED; shade < SHADE_COUNT; shade++) {
        if (!view->used[shade])
            continue;
        print_mark(view, shade, 3);
        fprintf(view->out, " %s", cell_status_name(shades[shade].status));
        any = true;
    }
    if (any)
        putc('\n', view->out);
}

static void print_shade_legend(struct view *view)
{
    const struct steps *steps = &steps_by_unit[view->summary->test->unit];
    print_mark(view, SHADE_USUAL, 3);
    fprintf(view->out, " within %g%% of its path's median; worse by", 100 * steps->dip);
    print_mark(view, SHADE_DIP, 3);
    fprintf(view->out, " %g-%g%%", 100 * steps->dip, 100 * steps->poor);
    print_mark(view, SHADE_POOR, 3);
    fprintf(view->out, " %g-%g%%", 100 * steps->poor, 100 * steps->bad);
    print_mark(view, SHADE_BAD, 3);
    fputs(" more;", view->out);
    print_mark(view, SHADE_BETTER, 3);
    fputs(" better\n", view->out);
    if (view->used[SHADE_UNSURE]) {
        print_mark(view, SHADE_UNSURE, 3);
        fputs(" off the median by less than its own uncertainty\n", view->out);
    }
}

/* A matrix, or a list for a within-endpoint test. */
static void print_figures(struct view *view)
{
    uint32_t count = view->run->endpoint_count;
    bool list = view->summary->test->within_endpoint;
    int width = name_width(view->run, true, 5 + FIGURE_COLUMNS * (list ? 1 : (int)count));
    if (!list) {
        fprintf(view->out, "%*s", 5 + width, "");
        for (uint32_t dst = 0; dst < count; dst++)
            fprintf(view->out, "%*u", FIGURE_COLUMNS, dst);
        putc('\n', view->out);
    }
    for (uint32_t src = 0; src < count; src++) {
        fprintf(view->out, "%4u ", src);
        print_name(view, src, true, width);
        for (uint32_t dst = 0; dst < count; dst++)
            if (!list || dst == src)
                print_cell(view, src, dst);
        putc('\n', view->out);
    }
}

/* The end of the endpoints counts as a boundary too. */
static bool starts_host(const struct run *run, uint32_t endpoint)
{
    if (endpoint == 0 || endpoint >= run->endpoint_count)
        return true;
    const char *host = run->endpoints[endpoint].host;
    const char *previous = run->endpoints[endpoint - 1].host;
    return !host || !previous || strcmp(host, previous) != 0;
}

static uint32_t host_end(const struct run *run, uint32_t endpoint)
{
    while (!starts_host(run, ++endpoint))
        ;
    return endpoint;
}

/* A within-endpoint test, with a host's endpoints side by side. */
static void print_figures_by_host(struct view *view)
{
    const struct run *run = view->run;
    int width = name_width(run, false, 5 + FIGURE_COLUMNS * MOST_NUMERIC_ENDPOINTS);
    for (uint32_t next = 0; next < run->endpoint_count;) {
        uint32_t end = host_end(run, next);
        fprintf(view->out, "%4u ", next);
        print_name(view, next, false, width);
        for (int shown = 0; shown < MOST_NUMERIC_ENDPOINTS && next < end; shown++, next++)
            print_cell(view, next, next);
        putc('\n', view->out);
    }
}

/* A pool is a part of one host, or runs to the end of a host. */
static struct pools make_pools(const struct run *run)
{
    uint32_t count = run->endpoint_count;
    uint32_t least = count <= MOST_MAP_COLUMNS ? 1 : (count + MOST_POOLS - 1) / MOST_POOLS;
    struct pools pools = {0};
    uint32_t boundaries = 0;
    for (uint32_t first = 0; first < count;) {
        boundaries += first && starts_host(run, first);
        uint32_t end = first + least < count ? first + least : count;
        if (host_end(run, first) < end + least)
            end = host_end(run, end - 1);
        first = pools.first[++pools.count] = end;
    }
    bool gaps = boundaries + 1 < pools.count && pools.count + boundaries <= MOST_MAP_COLUMNS;
    for (uint32_t p = 0; p < pools.count; p++) {
        pools.columns += gaps && p && starts_host(run, pools.first[p]);
        pools.column[p] = pools.columns++;
    }
    return pools;
}

/* Endpoint ids over the columns, and under them a tick wherever a host starts. */
static void print_ruler(const struct view *view, const struct pools *pools, int margin)
{
    uint32_t starts = 0;
    for (uint32_t p = 0; p < pools->count; p++)
        starts += starts_host(view->run, pools->first[p]);
    bool by_host = starts > 1 && starts < pools->count;
    uint32_t step = pools->count > 16 ? 8 : 4;
    char ticks[MOST_MAP_COLUMNS + 1] = "";
    int printed = 0;
    int ticked = 0;
    for (uint32_t p = 0; p < pools->count; p++) {
        if (by_host ? !starts_host(view->run, pools->first[p]) : p % step != 0)
            continue;
        while (ticked < pools->column[p])
            ticks[ticked++] = ' ';
        ticks[ticked++] = '|';
        if (margin + pools->column[p] > printed)
            printed += fprintf(view->out, "%*s%u", margin + pools->column[p] - printed, "",
                               pools->first[p]);
    }
    fprintf(view->out, "\n%*s%s\n", margin, "", ticks);
}

static enum shade worst_shade(const struct view *view, const struct pools *pools, uint32_t row,
                              uint32_t column)
{
    const struct run_test *test = view->summary->test;
    enum shade worst = SHADE_ABSENT;
    for (uint32_t src = pools->first[row]; src < pools->first[row + 1]; src++) {
        /* A run with a map is a full mesh, so a row's cells are side by side. */
        const struct cell *cells =
            test->within_endpoint ? test->cells : run_cell(view->run, test, src, 0);
        for (uint32_t dst = pools->first[column]; dst < pools->first[column + 1]; dst++) {
            enum shade shade = shade_of(view->summary, &cells[dst]);
            worst = shade > worst ? shade : worst;
        }
    }
    return worst;
}

/* A within-endpoint test has one row. */
static void print_heat_map(struct view *view)
{
    const struct run *run = view->run;
    bool one_row = view->summary->test->within_endpoint;
    struct pools pools = make_pools(run);
    int id_width = 1 + snprintf(nullptr, 0, "%u", run->endpoint_count - 1);
    int host_width = name_width(run, false, id_width + 2 + pools.columns);
    int margin = one_row ? 2 : id_width + host_width + 2;
    print_ruler(view, &pools, margin);
    for (uint32_t row = 0; row < (one_row ? 1 : pools.count); row++) {
        int printed = 0;
        if (!one_row)
            printed = fprintf(view->out, "%*u ", id_width, pools.first[row]);
        if (!one_row && starts_host(run, pools.first[row])) {
            print_name(view, pools.first[row], false, host_width);
            printed += host_width;
        }
        for (uint32_t p = 0; p < pools.count; p++) {
            int end = margin + pools.column[p] + 1;
            print_mark(view, worst_shade(view, &pools, row, p), end - printed);
            printed = end;
        }
        putc('\n', view->out);
    }
    if (pools.count < run->endpoint_count)
        fprintf(view->out, "  Endpoints are pooled, about %u together; a mark is its worst cell.\n",
                (run->endpoint_count + pools.count / 2) / pools.count);
    print_shade_legend(view);
}

bool text_has_matrix(const struct run *run, const struct run_test *test)
{
    return !run->pairs.listed || test->within_endpoint ||
           run->endpoint_count <= MOST_NUMERIC_ENDPOINTS;
}

void text_print_matrix(FILE *out, bool colour, const struct test_summary *summary)
{
    struct view view = {.out = out, .colour = colour, .summary = summary, .run = summary->run};
    uint32_t count = summary->run->endpoint_count;
    if (count <= MOST_NUMERIC_ENDPOINTS)
        print_figures(&view);
    else if (summary->test->within_endpoint && count <= MOST_LISTED_ENDPOINTS)
        print_figures_by_host(&view);
    else
        print_heat_map(&view);
    print_status_legend(&view);
}
