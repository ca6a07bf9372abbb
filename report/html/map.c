#include "report/html/map.h"

#include <math.h>
#include <string.h>

#include "report/alloc.h"
#include "report/figure.h"
#include "report/html/budget.h"
#include "report/pair_walk.h"
#include "report/samples.h"

enum {
    MOST_SIDE = 2048,    /* tiles */
    LONE_TILE_BYTES = 8, /* a shade, and the run of absent ones after it */
    FIGURE_BYTES = 40,   /* of one tile in "figures" */
    MOST_FIGURES = 30000,
    SHORTEST_RUN = 6,
    BINS = 60,
    WIDEST_LINEAR = 50, /* the most over the least figure, in a histogram */
};

struct worst_cell {
    uint32_t index;
    float loss;
};

/* Tiles lie row by row. A test within endpoints has one row, and is never pooled. */
struct tiles {
    const struct map_source *source;
    uint32_t pool, side;
    size_t count;
    uint8_t *shades, *cohorts;
    struct worst_cell *worst;
    size_t looks[LOOK_COUNT]; /* of cells */
    float least, most;        /* plotted */
    double loss_sum;          /* of those */
};

static uint32_t side_of(const struct run *run, uint32_t pool)
{
    return (run->endpoint_count + pool - 1) / pool;
}

size_t map_shade_bytes(const struct run *run, const struct run_test *test, uint32_t pool)
{
    if (test->within_endpoint)
        return run->endpoint_count;
    size_t dense = (size_t)side_of(run, pool) * side_of(run, pool), sparse = 0;
    for (size_t i = 0, count = run_cell_count(run, test); i < count && sparse < dense; i++)
        sparse += test->cells[i].status == CELL_ABSENT ? 0 : LONE_TILE_BYTES;
    return sparse < dense ? sparse : dense;
}

uint32_t map_choose_pool(const struct run *run, size_t bytes)
{
    uint32_t pool = 1;
    /* Powers of two keep the usual hosts and racks whole. */
    for (; pool < run->endpoint_count; pool *= 2) {
        size_t needed = 0;
        for (uint32_t t = 0; t < run->test_count; t++)
            needed += map_shade_bytes(run, run->tests[t], pool);
        if (needed <= bytes && side_of(run, pool) <= MOST_SIDE)
            break;
    }
    return pool;
}

static bool is_plotted(enum look look)
{
    return look == LOOK_USUAL || look == LOOK_BETTER || look == LOOK_WORSE;
}

typedef void visit_cell(void *state, size_t index, struct pair pair, const struct reading *reading);

static inline void visit_cells(const struct map_source *source, visit_cell *visit, void *state)
{
    const struct run *run = source->run;
    bool within = source->test->within_endpoint;
    for (uint32_t src = 0; src < run->endpoint_count; src++) {
        size_t end = within ? src + 1 : pair_set_row(&run->pairs, src + 1);
        for (size_t index = within ? src : pair_set_row(&run->pairs, src); index < end; index++) {
            if (source->test->cells[index].status == CELL_ABSENT)
                continue;
            struct pair pair =
                within ? (struct pair){src, src} : pair_in_row(&run->pairs, src, index);
            struct reading reading = source->read(source, index, pair);
            visit(state, index, pair, &reading);
        }
    }
}

static void add_to_tile(void *state, size_t index, struct pair pair, const struct reading *reading)
{
    struct tiles *tiles = state;
    tiles->looks[reading->look]++;
    if (is_plotted(reading->look)) {
        tiles->least = reading->plotted < tiles->least ? reading->plotted : tiles->least;
        tiles->most = reading->plotted > tiles->most ? reading->plotted : tiles->most;
        tiles->loss_sum += reading->loss;
    }
    const uint32_t *position_of = tiles->source->axis->position_of;
    size_t tile = position_of[pair.dst] / tiles->pool;
    if (!tiles->source->test->within_endpoint)
        tile += (size_t)(position_of[pair.src] / tiles->pool) * tiles->side;
    uint8_t shade = shade_of(reading->look, reading->loss);
    if (shade < tiles->shades[tile] ||
        (shade == tiles->shades[tile] && reading->loss <= tiles->worst[tile].loss))
        return;
    tiles->shades[tile] = shade;
    tiles->cohorts[tile] = reading->cohort;
    tiles->worst[tile] = (struct worst_cell){(uint32_t)index, reading->loss};
}

/* A letter for each number. "!N!" repeats the letter before it N more times. */
static json_t *letters_of(const uint8_t *numbers, size_t count)
{
    char *text = allocate(count + 1, 1), *end = text;
    for (size_t i = 0; i < count;) {
        size_t length = 1;
        while (i + length < count && numbers[i + length] == numbers[i])
            length++;
        char letter = shade_letter(numbers[i]);
        if (length >= SHORTEST_RUN)
            end += sprintf(end, "%c!%zu!", letter, length - 1);
        else
            end = (char *)memset(end, letter, length) + length;
        i += length;
    }
    json_t *letters = json_stringn_nocheck(text, (size_t)(end - text));
    free(text);
    return letters;
}

/* With its cohort, a shade gives a rough figure. NULL if they do not fit. */
static json_t *cohort_letters(struct tiles *tiles, size_t bytes)
{
    for (size_t i = 0; i < tiles->count; i++) {
        if (i && !tiles->shades[i])
            tiles->cohorts[i] = tiles->cohorts[i - 1];
        if (tiles->cohorts[i] >= SHADE_COUNT)
            tiles->cohorts[i] = SHADE_COUNT - 1;
    }
    json_t *letters = letters_of(tiles->cohorts, tiles->count);
    if (json_string_length(letters) <= bytes)
        return letters;
    json_decref(letters);
    return nullptr;
}

static int worst_first(const void *left, const void *right, void *state)
{
    const struct tiles *tiles = state;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    if (tiles->shades[a] != tiles->shades[b])
        return tiles->shades[b] - tiles->shades[a];
    int by_loss = compare_figures(&tiles->worst[b].loss, &tiles->worst[a].loss);
    return by_loss ? by_loss : (a > b) - (a < b);
}

/* At most `room` tiles, the worst first. The caller frees them. */
static uint32_t *worst_tiles(struct tiles *tiles, size_t room, size_t *count)
{
    size_t of_shade[SHADE_COUNT] = {0}, above = 0;
    for (size_t i = 0; i < tiles->count; i++)
        of_shade[tiles->shades[i]]++;
    uint8_t bar = SHADE_COUNT - 1;
    for (; bar > 1 && above + of_shade[bar] <= room; bar--)
        above += of_shade[bar];
    uint32_t *chosen = allocate(room, sizeof *chosen);
    *count = 0;
    for (size_t i = 0, at_bar = 0; i < tiles->count; i++)
        if (tiles->shades[i] > bar || (tiles->shades[i] == bar && above + at_bar++ < room))
            chosen[(*count)++] = (uint32_t)i;
    qsort_r(chosen, *count, sizeof *chosen, worst_first, tiles);
    return chosen;
}

static void write_figure(FILE *out, bool is_known, float figure)
{
    putc(',', out);
    if (is_known && isfinite(figure))
        figure_write(out, figure);
}

static json_t *label_json(const struct cell_label *label)
{
    return json_pack("{so so sI so}", "transport", run_text(label->transport), "path",
                     run_text(label->path), "bytes", (json_int_t)label->bytes, "detail",
                     run_text(label->detail));
}

/* "figures" has "src,dst,label,shade,value,uncertainty,reference;" for each tile's worst cell. */
static void add_figures(json_t *map, struct tiles *tiles, size_t bytes)
{
    const struct map_source *source = tiles->source;
    size_t count, room = bytes / FIGURE_BYTES, length = 0, label_bytes = 0;
    uint32_t *chosen = worst_tiles(tiles, room < MOST_FIGURES ? room : MOST_FIGURES, &count);
    uint32_t *place_of = allocate(run_label_count(source->run), sizeof *place_of); /* plus one */
    json_t *labels = json_array();
    char *text = nullptr;
    FILE *out = allocated(open_memstream(&text, &length));
    for (size_t i = 0; i < count && (size_t)ftell(out) + label_bytes < bytes; i++) {
        size_t index = tiles->worst[chosen[i]].index;
        const struct cell *cell = &source->test->cells[index];
        if (!place_of[cell->label]) {
            json_t *label = label_json(run_label_at(source->run, cell->label));
            label_bytes += budget_cost(label);
            json_array_append_new(labels, label);
            place_of[cell->label] = (uint32_t)json_array_size(labels);
        }
        struct pair pair = run_cell_pair(source->run, source->test, index);
        float reference = source->read(source, index, pair).reference;
        fprintf(out, "%u,%u,%u,%u", pair.src, pair.dst, place_of[cell->label] - 1,
                tiles->shades[chosen[i]]);
        write_figure(out, cell->status == CELL_OK, cell->value);
        write_figure(out, cell->status == CELL_OK, cell->uncertainty);
        write_figure(out, reference > 0, reference);
        putc(';', out);
    }
    fclose(out);
    json_object_set_new(map, "figures", json_stringn_nocheck(allocated(text), length));
    json_object_set_new(map, "labels", labels);
    free(text);
    free(place_of);
    free(chosen);
}

struct histogram {
    bool is_logarithmic;
    double from, to; /* logarithms to base 10, if so */
    size_t counts[LOOK_COUNT][BINS];
};

static void add_to_bin(void *state, size_t index, struct pair pair, const struct reading *reading)
{
    (void)index, (void)pair;
    struct histogram *histogram = state;
    if (!is_plotted(reading->look))
        return;
    double place = histogram->is_logarithmic ? log10f(reading->plotted) : reading->plotted;
    double bin = BINS * (place - histogram->from) / (histogram->to - histogram->from);
    histogram->counts[reading->look][bin < BINS ? (int)bin : BINS - 1]++;
}

/* It spans 16% or more, so that noise looks narrow. */
static struct histogram histogram_over(double least, double most)
{
    if (least > 0 && most > WIDEST_LINEAR * least)
        return (struct histogram){true, .from = log10(least) - 0.2, .to = log10(most) + 0.2};
    double middle = (least + most) / 2;
    double half = fmax(1.04 * (most - middle), middle > 0 ? 0.08 * middle : 1);
    return (struct histogram){.from = fmax(0, middle - half), .to = middle + half};
}

/* NULL when no cell has a figure. */
static json_t *histogram_json(const struct tiles *tiles)
{
    size_t count = tiles->looks[LOOK_USUAL] + tiles->looks[LOOK_BETTER] + tiles->looks[LOOK_WORSE];
    if (!count)
        return nullptr;
    struct histogram histogram = histogram_over(tiles->least, tiles->most);
    visit_cells(tiles->source, add_to_bin, &histogram);
    json_t *bins = json_object();
    for (enum look look = 0; look < LOOK_COUNT; look++) {
        if (!is_plotted(look))
            continue;
        json_t *counts = json_array();
        for (int bin = 0; bin < BINS; bin++)
            json_array_append_new(counts, json_integer((json_int_t)histogram.counts[look][bin]));
        json_object_set_new(bins, look_name(look), counts);
    }
    return json_pack("{sb sf sf sf so}", "logarithmic", histogram.is_logarithmic, "from",
                     histogram.from, "to", histogram.to, "mean_loss",
                     tiles->loss_sum / (double)count, "bins", bins);
}

static json_t *looks_json(const struct tiles *tiles)
{
    json_t *looks = json_object();
    for (enum look look = 0; look < LOOK_COUNT; look++)
        if (tiles->looks[look])
            json_object_set_new(looks, look_name(look),
                                json_integer((json_int_t)tiles->looks[look]));
    return looks;
}

json_t *map_json(const struct map_source *source, uint32_t pool, size_t spare_bytes)
{
    const struct run_test *test = source->test;
    struct tiles tiles = {.source = source, .pool = test->within_endpoint ? 1 : pool};
    tiles.least = INFINITY;
    tiles.side = side_of(source->run, tiles.pool);
    tiles.count = test->within_endpoint ? tiles.side : (size_t)tiles.side * tiles.side;
    tiles.shades = allocate(tiles.count, 1);
    tiles.cohorts = allocate(tiles.count, 1);
    tiles.worst = allocate(tiles.count, sizeof *tiles.worst);
    visit_cells(source, add_to_tile, &tiles);

    json_t *cohorts = cohort_letters(&tiles, spare_bytes / 2);
    spare_bytes -= json_string_length(cohorts);
    json_t *map =
        json_pack("{so ss sb si so so so* so*}", "name", run_text(test->name), "unit",
                  unit_name(test->unit), "within", test->within_endpoint, "pool", tiles.pool,
                  "looks", looks_json(&tiles), "shades", letters_of(tiles.shades, tiles.count),
                  "cohort_of", cohorts, "histogram", histogram_json(&tiles));
    add_figures(map, &tiles, spare_bytes);
    free(tiles.worst);
    free(tiles.cohorts);
    free(tiles.shades);
    return map;
}
