#include "report/store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#include "report/alloc.h"
#include "report/cells_csv.h"
#include "report/folder.h"
#include "report/host_lists.h"
#include "report/html/page.h"
#include "report/load.h"
#include "report/run_json.h"

#define PAGE_FILE "report.html"

struct store {
    char *folder;
    int folder_fd, cells_fd; /* cells_fd holds the lock; -1 in a resumed run with no cells.csv */
    off_t cells_bytes;       /* of whole rows */
    bool is_resumable;       /* run.json is there */
    bool needs_tidying;      /* nothing has been written yet */
    time_t written_back;
};

typedef void write_run(FILE *out, const struct run *run);

/* Names are cut short, so that the cause and the fix always fit. Returns false. */
static bool refuse_folder(const char *folder, int error, char why[WHY_BYTES])
{
    const char *cause = strerror(error);
    if (error == EEXIST)
        cause = "it already holds a run, and a run is never overwritten";
    else if (error == EWOULDBLOCK)
        cause = "another run is starting there";
    else if (error == ENOTDIR)
        cause = "it, or a part of its path, is a file and not a folder";
    return explain(
        why, "cannot write results to '%.300s': %s; give -o a new folder that you can write to",
        folder, cause);
}

/* Returns whether `error` is 0. Functions named *_error return 0 or an errno value. */
static bool check_write(const struct store *store, const char *name, int error, char why[WHY_BYTES])
{
    if (!error)
        return true;
    if (!store->is_resumable)
        return explain(why,
                       "cannot write '%.300s/%s': %s; free some space, or give -o a folder on "
                       "another disk",
                       store->folder, name, strerror(error));
    return explain(why,
                   "cannot write '%.300s/%s': %s; what was stored before is intact; free some "
                   "space, or copy the folder to another disk, and --resume finishes the run",
                   store->folder, name, strerror(error));
}

bool store_usable(const char *folder, char why[WHY_BYTES])
{
    int error = folder_usable_error(folder);
    return !error || refuse_folder(folder ? folder : ".", error, why);
}

/* Before the first write, removes a torn last line, and what shows a verdict that has passed. */
static int tidy_error(struct store *store)
{
    if (!store->needs_tidying)
        return 0;
    int error =
        store->cells_fd < 0 ? folder_lock_error(store->folder_fd, true, &store->cells_fd) : 0;
    if (error || ftruncate(store->cells_fd, store->cells_bytes))
        return error ? error : errno;
    if (store->is_resumable) {
        unlinkat(store->folder_fd, GOOD_FILE, 0);
        unlinkat(store->folder_fd, DRAIN_FILE, 0);
        unlinkat(store->folder_fd, PAGE_FILE, 0);
    }
    store->needs_tidying = false;
    return 0;
}

static int write_file_error(int fd, write_run *writer, const struct run *run)
{
    static char buffer[1 << 18];
    int copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return errno;
    FILE *out = allocated(fdopen(copy, "w"));
    setvbuf(out, buffer, _IOFBF, sizeof buffer);
    errno = 0;
    writer(out, run);
    int error = 0;
    if (fflush(out) || ferror(out) || fsync(fd))
        error = errno ? errno : EIO;
    if (fclose(out) && !error)
        error = errno;
    return error;
}

/* The old file stays until the whole of the new one is on the disk. */
static int replace_error(struct store *store, const char *name, write_run *writer,
                         const struct run *run)
{
    char *draft = format_text(".%s.new", name);
    unlinkat(store->folder_fd, draft, 0);
    int fd = openat(store->folder_fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int error = fd < 0 ? errno : write_file_error(fd, writer, run);
    /* The folder's lock passes to the new cells.csv with no gap. */
    bool takes_lock = !error && !strcmp(name, CELLS_FILE);
    if (takes_lock)
        flock(fd, LOCK_EX | LOCK_NB);
    if (!error && renameat(store->folder_fd, draft, store->folder_fd, name))
        error = errno;
    if (error)
        unlinkat(store->folder_fd, draft, 0);
    if (fd >= 0)
        close(takes_lock && !error ? store->cells_fd : fd);
    if (takes_lock && !error)
        store->cells_fd = fd;
    free(draft);
    return error;
}

static bool replace_file(struct store *store, const char *name, write_run *writer,
                         const struct run *run, char why[WHY_BYTES])
{
    return check_write(store, name, replace_error(store, name, writer, run), why);
}

/* Starts the kernel's write-back without waiting, so that a host's crash loses little. */
static void write_back(struct store *store)
{
    enum { INTERVAL = 2 }; /* seconds */
    time_t now = time(nullptr);
    if (labs(now - store->written_back) >= INTERVAL) {
        sync_file_range(store->cells_fd, 0, 0, SYNC_FILE_RANGE_WRITE);
        store->written_back = now;
    }
}

/* Adds all of the text to cells.csv, or none of it. */
static int append_error(struct store *store, const char *text, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = TEMP_FAILURE_RETRY(
            pwrite(store->cells_fd, text + done, length - done, store->cells_bytes + (off_t)done));
        if (written < 0) {
            int error = errno;
            return ftruncate(store->cells_fd, store->cells_bytes) ? errno : error;
        }
        done += (size_t)written;
    }
    store->cells_bytes += (off_t)length;
    write_back(store);
    return 0;
}

bool store_append(struct store *store, const struct run *run, const struct run_test *test,
                  const struct pair *pairs, size_t count, char why[WHY_BYTES])
{
    if (!check_write(store, CELLS_FILE, tidy_error(store), why))
        return false;
    char *text = nullptr;
    size_t length = 0;
    FILE *rows = allocated(open_memstream(&text, &length));
    if (!store->cells_bytes)
        fputs(CELLS_HEADER, rows);
    for (size_t i = 0; i < count; i++)
        cells_csv_write_row(rows, run, test, pairs[i]);
    bool whole = !ferror(rows);
    int error = !fclose(rows) && whole ? append_error(store, text, length) : ENOMEM;
    free(text);
    return check_write(store, CELLS_FILE, error, why);
}

static struct store *store_new(void)
{
    struct store *store = allocate(1, sizeof *store);
    *store = (struct store){
        .folder_fd = -1, .cells_fd = -1, .needs_tidying = true, .written_back = time(nullptr)};
    return store;
}

void store_close(struct store *store)
{
    if (store->cells_fd >= 0)
        close(store->cells_fd);
    if (store->folder_fd >= 0)
        close(store->folder_fd);
    free(store->folder);
    free(store);
}

static int open_error(struct store *store, bool create)
{
    store->folder_fd = open(store->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return store->folder_fd < 0 ? errno
                                : folder_lock_error(store->folder_fd, create, &store->cells_fd);
}

static int claim_error(struct store *store, const char *folder)
{
    int error = folder_make_error(folder, &store->folder);
    /* A path with ".." may lead to a run only now that its parents exist. */
    if (!error)
        error = folder_usable_error(store->folder);
    if (!error)
        error = open_error(store, true);
    /* Another job may have come and gone before this one had the lock. */
    return error ? error : folder_usable_error(store->folder);
}

struct store *store_create(const char *folder, const struct run *run, char why[WHY_BYTES])
{
    if (!store_usable(folder, why))
        return nullptr;
    struct store *store = store_new();
    int error = claim_error(store, folder);
    if (error) {
        refuse_folder(store->folder, error, why);
    } else if (store_checkpoint(store, run, why)) {
        store->is_resumable = true;
        return store;
    } else {
        /* Nothing was measured, so the folder is free for another try. */
        unlinkat(store->folder_fd, CELLS_FILE, 0);
    }
    store_close(store);
    return nullptr;
}

/* Rows in our columns would not fit a file that another program has saved. */
static bool has_own_header(const struct store *store)
{
    char text[sizeof CELLS_LOADED_HEADER] = "";
    return pread(store->cells_fd, text, sizeof text - 1, 0) >= 0 &&
           (!strncmp(text, CELLS_LOADED_HEADER, strlen(text)) ||
            !strncmp(text, CELLS_HEADER, strlen(CELLS_HEADER)));
}

/* NULL if nothing stands in the way. */
static const char *reopen(struct store *store)
{
    int error = open_error(store, false);
    if (store->folder_fd < 0)
        return error == ENOENT || error == ENOTDIR
                   ? "there is no such folder; give --resume a run's folder, or start with -o"
                   : strerror(error);
    if (error == EWOULDBLOCK)
        return "its run is still going; wait for it, or stop it";
    if (error && error != ENOENT)
        return strerror(error);
    if (faccessat(store->folder_fd, RUN_FILE, F_OK, 0))
        return folder_holds_run(store->folder) ? "it has no " RUN_FILE
                                                 "; start again with -o and a new folder"
                                               : "nothing was measured there; start again with -o";
    if (faccessat(store->folder_fd, ".", W_OK, AT_EACCESS))
        return strerror(errno);
    if (store->cells_fd < 0)
        return nullptr;
    if (!has_own_header(store))
        return "another program has rewritten its " CELLS_FILE
               "; start again with -o and a new folder";
    store->cells_bytes = cells_csv_whole_bytes(store->cells_fd);
    return store->cells_bytes < 0 ? strerror(errno) : nullptr;
}

struct store *store_resume(const char *folder, struct run **out, char why[WHY_BYTES])
{
    struct store *store = store_new();
    store->folder = copy_text(folder);
    store->is_resumable = true;
    const char *cause = reopen(store);
    if (cause)
        explain(why, "cannot resume '%.300s': %s", folder, cause);
    *out = cause ? nullptr : run_load(folder, why);
    if (*out)
        return store;
    store_close(store);
    return nullptr;
}

const char *store_folder(const struct store *store)
{
    return store->folder;
}

bool store_checkpoint(struct store *store, const struct run *run, char why[WHY_BYTES])
{
    return store_append(store, run, nullptr, nullptr, 0, why) &&
           check_write(store, CELLS_FILE, fdatasync(store->cells_fd) ? errno : 0, why) &&
           replace_file(store, RUN_FILE, run_json_write_outline, run, why);
}

/* The page comes last, and can be made again from the run, so its failure is only a note. */
static void write_page(struct store *store, struct run *run)
{
    int error = replace_error(store, PAGE_FILE, html_write_run, run);
    if (error)
        run_note(run,
                 "cannot write " PAGE_FILE
                 ": %s; the run is stored, and 'meshbw report RUN --format html' makes the page",
                 strerror(error));
}

bool store_finish(struct store *store, struct run *run, char why[WHY_BYTES])
{
    host_lists_note_omissions(run);
    bool stored = check_write(store, CELLS_FILE, tidy_error(store), why) &&
                  replace_file(store, CELLS_FILE, cells_csv_write, run, why) &&
                  replace_file(store, GOOD_FILE, host_lists_write_good, run, why) &&
                  replace_file(store, DRAIN_FILE, host_lists_write_drain, run, why) &&
                  replace_file(store, RUN_FILE, run_json_write, run, why);
    if (stored)
        write_page(store, run);
    store_close(store);
    return stored;
}
