#include "report/load.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/alloc.h"
#include "report/cells_csv.h"
#include "report/cells_load.h"
#include "report/nvbandwidth/import.h"
#include "report/run_json.h"

static const char HTML_START[] = "<!DOCTYPE html";

/* The caller frees it. */
static char *path_beside(const char *path, const char *name)
{
    return format_text("%.*s%s", (int)(basename(path) - path), path, name);
}

/* run.json says which cells there are, and cells.csv what became of them. False if none ran. */
static bool forget_results(struct run *run)
{
    bool had_any = false;
    for (uint32_t t = 0; t < run->test_count; t++) {
        struct cell *cells = run->tests[t]->cells;
        had_any |= run->tests[t]->seconds > 0;
        for (size_t i = 0, count = run_cell_count(run, run->tests[t]); i < count; i++) {
            struct cell bare = cell_without_result(cells[i]);
            had_any |= bare.status != cells[i].status;
            cells[i] = bare;
        }
    }
    return had_any;
}

/* After a host's crash, even the header may be torn, or be zeros. */
static bool has_no_line(const char *path)
{
    char text[sizeof CELLS_HEADER] = "";
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return errno == ENOENT;
    bool was_read = read(fd, text, sizeof text - 1) >= 0;
    close(fd);
    return was_read && !strchr(text, '\n') && !strncmp(text, CELLS_HEADER, strlen(text));
}

static bool load_cells(struct run *run, const char *path, char why[WHY_BYTES])
{
    bool had_results = forget_results(run);
    if (has_no_line(path)) {
        if (had_results)
            run_note(run, "the run did not finish, and its results were in " CELLS_FILE
                          ", which was missing or empty");
        return true;
    }
    struct lines *lines = lines_open(path, why);
    return lines && cells_load_into(run, lines, why);
}

static struct run *load_json(const char *path, char why[WHY_BYTES])
{
    struct run *run = run_json_read(path, why);
    /* A file of another name, as from `meshbw report`, has no cells.csv of its own. */
    if (!run || run->complete || strcmp(basename(path), RUN_FILE) != 0)
        return run;
    char *cells = path_beside(path, CELLS_FILE);
    bool loaded = load_cells(run, cells, why);
    free(cells);
    if (loaded)
        return run;
    run_free(run);
    return nullptr;
}

static struct run *load_file(const char *path, bool is_pipe, char why[WHY_BYTES])
{
    /* Alone, the rows of a killed run could pass for a whole run of fewer tests. */
    char *beside = path_beside(path, RUN_FILE);
    bool is_part = !strcmp(basename(path), CELLS_FILE) && run_json_says_incomplete(beside);
    struct run *run = is_part ? load_json(beside, why) : nullptr;
    free(beside);
    struct lines *lines = is_part ? nullptr : lines_open(path, why);
    if (!lines)
        return run;
    const char *start = lines_start(lines);
    if (nvbandwidth_is_log(start))
        return nvbandwidth_import(lines, why);
    bool is_page = !strncasecmp(start, HTML_START, strlen(HTML_START));
    if (!is_page && start[strspn(start, " \t\r\n")] != '{')
        return cells_load_alone(lines, why);
    lines_close(lines);
    if (is_page)
        explain(why, "'%.300s' is a web page; give the folder of the run", path);
    else if (is_pipe)
        explain(why, "'%.300s' is a pipe; give " RUN_FILE " as a file", path);
    else
        return load_json(path, why);
    return nullptr;
}

static struct run *load_folder(const char *folder, char why[WHY_BYTES])
{
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    char *json = format_text("%s%s" RUN_FILE, folder, slash);
    char *cells = path_beside(json, CELLS_FILE);
    struct run *run = nullptr;
    if (!access(json, F_OK) || errno != ENOENT)
        run = load_json(json, why);
    else if (!access(cells, F_OK))
        run = load_file(cells, false, why);
    else
        explain(why, "'%.300s' has no " RUN_FILE " or " CELLS_FILE "; give the folder of a run",
                folder);
    free(cells);
    free(json);
    return run;
}

static struct run *load_path(const char *path, char why[WHY_BYTES])
{
    struct stat status;
    if (stat(path, &status)) {
        explain(why,
                "cannot read '%.300s': %s; give a run's folder, its " RUN_FILE " or a " CELLS_FILE,
                path, strerror(errno));
        return nullptr;
    }
    if (S_ISDIR(status.st_mode))
        return load_folder(path, why);
    return load_file(path, !S_ISREG(status.st_mode), why);
}

/* Other tools write 0 for what did not work, and a matrix of zeros is level enough to pass. */
static void fail_zeros(struct run *run, struct run_test *test)
{
    for (size_t i = 0, count = run_cell_count(run, test); i < count; i++) {
        struct cell *cell = &test->cells[i];
        if (cell->status != CELL_OK || cell->value > 0)
            continue;
        struct cell_label label = *run_label_at(run, cell->label);
        label.detail = "the file gives a figure of 0";
        *cell = (struct cell){.status = CELL_FAILED, .label = run_label(run, &label)};
    }
}

struct run *run_load(const char *path, char why[WHY_BYTES])
{
    struct run *run = load_path(path, why);
    for (uint32_t t = 0; run && t < run->test_count; t++)
        fail_zeros(run, run->tests[t]);
    return run;
}
