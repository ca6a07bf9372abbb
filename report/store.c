#include "report/store.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "report/alloc.h"
#include "report/cells_csv.h"
#include "report/run_json.h"

#define CELLS_FILE "cells.csv"
#define RUN_FILE "run.json"

struct store {
    char *folder;
    int folder_fd, cells_fd;
    off_t cells_bytes; /* of whole rows */
};

/* The name is cut short, so that the cause and the fix always fit. Returns false. */
static bool refuse_folder(const char *folder, int error, char why[WHY_BYTES])
{
    const char *cause = strerror(error);
    if (error == EEXIST)
        cause = "it already holds a run, and a run is never overwritten";
    else if (error == ENOTDIR)
        cause = "it, or a part of its path, is a file and not a folder";
    snprintf(why, WHY_BYTES,
             "cannot write results to '%.300s': %s; give -o a new folder that you can write to",
             folder, cause);
    return false;
}

/* Returns whether `error` is 0. */
static bool check_write(const struct store *store, const char *name, int error, char why[WHY_BYTES])
{
    if (error)
        snprintf(why, WHY_BYTES,
                 "cannot write '%.300s/%s': %s; what was stored before is intact; "
                 "free some space, or give -o a folder on another disk",
                 store->folder, name, strerror(error));
    return !error;
}

/* Functions named *_error return 0 or an errno value. */
static int writable_folder_error(const char *folder)
{
    struct stat status;
    if (stat(folder, &status))
        return errno;
    if (!S_ISDIR(status.st_mode))
        return ENOTDIR;
    return eaccess(folder, W_OK | X_OK) ? errno : 0;
}

/* Of a folder that is missing, asks the nearest parent that exists. */
static int nearest_folder_error(const char *folder)
{
    char *copy = copy_text(folder);
    char *path = copy;
    struct stat status;
    while (*path && strcmp(path, ".") != 0 && lstat(path, &status) && errno == ENOENT)
        path = dirname(path);
    int error = writable_folder_error(path);
    free(copy);
    return error;
}

static bool holds(const char *folder, const char *name)
{
    char *path = format_text("%s/%s", folder, name);
    struct stat status;
    bool found = !lstat(path, &status);
    free(path);
    return found;
}

static int usable_error(const char *folder)
{
    if (*folder && (holds(folder, RUN_FILE) || holds(folder, CELLS_FILE)))
        return EEXIST;
    return nearest_folder_error(folder);
}

bool store_usable(const char *folder, char why[WHY_BYTES])
{
    int error = folder ? usable_error(folder) : writable_folder_error(".");
    return !error || refuse_folder(folder ? folder : ".", error, why);
}

static int make_folders_error(const char *folder)
{
    char *path = copy_text(folder);
    int error = 0;
    for (char *end = path; *end && !error;) {
        end = strchrnul(end + 1, '/');
        char separator = *end;
        *end = '\0';
        if (access(path, F_OK) && mkdir(path, 0777) && errno != EEXIST)
            error = errno;
        *end = separator;
    }
    free(path);
    return error;
}

/* mkdir() decides between runs that start in the same second. */
static int make_dated_folder_error(char **folder)
{
    char date[32];
    time_t now = time(NULL);
    struct tm local;
    strftime(date, sizeof date, "%Y%m%d-%H%M%S", localtime_r(&now, &local));
    *folder = format_text("meshbw-%s", date);
    for (unsigned suffix = 2; mkdir(*folder, 0777); suffix++) {
        if (errno != EEXIST)
            return errno;
        free(*folder);
        *folder = format_text("meshbw-%s-%u", date, suffix);
    }
    return 0;
}

/* The run that creates cells.csv owns the folder. */
static int claim_error(struct store *store, const char *folder)
{
    store->folder = folder ? copy_text(folder) : NULL;
    int error = folder ? make_folders_error(folder) : make_dated_folder_error(&store->folder);
    /* A path with ".." may lead to a run only now that its parents exist. */
    if (!error)
        error = usable_error(store->folder);
    if (error)
        return error;
    store->folder_fd = open(store->folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (store->folder_fd < 0)
        return errno;
    store->cells_fd =
        openat(store->folder_fd, CELLS_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return store->cells_fd < 0 ? errno : 0;
}

static int write_file_error(int fd, void (*write_run)(FILE *, const struct run *),
                            const struct run *run)
{
    FILE *out = allocated(fdopen(fd, "w"));
    errno = 0;
    write_run(out, run);
    int error = 0;
    if (fflush(out) || ferror(out) || fsync(fd))
        error = errno ? errno : EIO;
    if (fclose(out) && !error)
        error = errno;
    return error;
}

/* The old file stays until the whole of the new one is on the disk. */
static bool replace_file(const struct store *store, const char *name,
                         void (*write_run)(FILE *, const struct run *), const struct run *run,
                         char why[WHY_BYTES])
{
    char *draft = format_text(".%s.new", name);
    unlinkat(store->folder_fd, draft, 0);
    int fd = openat(store->folder_fd, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    int error = fd < 0 ? errno : write_file_error(fd, write_run, run);
    if (!error && renameat(store->folder_fd, draft, store->folder_fd, name))
        error = errno;
    if (error)
        unlinkat(store->folder_fd, draft, 0);
    free(draft);
    return check_write(store, name, error, why);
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
    return 0;
}

bool store_append(struct store *store, const struct run *run, const struct run_test *test,
                  const struct pair *pairs, size_t count, char why[WHY_BYTES])
{
    char *text = NULL;
    size_t length = 0;
    FILE *rows = allocated(open_memstream(&text, &length));
    if (!store->cells_bytes)
        cells_csv_write_header(rows);
    for (size_t i = 0; i < count; i++)
        cells_csv_write_row(rows, run, test, pairs[i]);
    bool whole = !ferror(rows);
    int error = !fclose(rows) && whole ? append_error(store, text, length) : ENOMEM;
    free(text);
    return check_write(store, CELLS_FILE, error, why);
}

static void store_free(struct store *store)
{
    if (store->cells_fd >= 0)
        close(store->cells_fd);
    if (store->folder_fd >= 0)
        close(store->folder_fd);
    free(store->folder);
    free(store);
}

struct store *store_create(const char *folder, const struct run *run, char why[WHY_BYTES])
{
    if (!store_usable(folder, why))
        return NULL;
    struct store *store = allocate(1, sizeof *store);
    store->folder_fd = store->cells_fd = -1;
    int error = claim_error(store, folder);
    if (error) {
        refuse_folder(store->folder, error, why);
    } else if (store_append(store, run, NULL, NULL, 0, why) &&
               replace_file(store, RUN_FILE, run_json_write, run, why)) {
        return store;
    } else {
        /* Nothing was measured, so the folder is free for another try. */
        unlinkat(store->folder_fd, CELLS_FILE, 0);
    }
    store_free(store);
    return NULL;
}

const char *store_folder(const struct store *store)
{
    return store->folder;
}

bool store_finish(struct store *store, const struct run *run, char why[WHY_BYTES])
{
    bool stored = replace_file(store, CELLS_FILE, cells_csv_write, run, why) &&
                  replace_file(store, RUN_FILE, run_json_write, run, why);
    store_free(store);
    return stored;
}
