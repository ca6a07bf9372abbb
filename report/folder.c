#include "report/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "report/alloc.h"
#include "report/cells_csv.h"
#include "report/run_json.h"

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

/* What a job leaves if it is killed while it claims the folder. */
static bool has_no_rows(const char *path, const struct stat *status)
{
    char text[sizeof CELLS_HEADER] = "";
    if (!S_ISREG(status->st_mode) || (size_t)status->st_size >= sizeof text)
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool was_read = read(fd, text, sizeof text - 1) >= 0;
    close(fd);
    return was_read && !strncmp(text, CELLS_HEADER, strlen(text));
}

bool folder_holds_run(const char *folder)
{
    char *run = format_text("%s/" RUN_FILE, folder), *cells = format_text("%s/" CELLS_FILE, folder);
    struct stat status;
    bool found = !lstat(run, &status) || (!lstat(cells, &status) && !has_no_rows(cells, &status));
    free(cells);
    free(run);
    return found;
}

int folder_usable_error(const char *folder)
{
    if (!folder)
        return writable_folder_error(".");
    return *folder && folder_holds_run(folder) ? EEXIST : nearest_folder_error(folder);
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
    time_t now = time(nullptr);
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

int folder_make_error(const char *folder, char **made)
{
    *made = folder ? copy_text(folder) : nullptr;
    return folder ? make_folders_error(folder) : make_dated_folder_error(made);
}

/* `is_rival` is for a claim on a cells.csv that another job made. */
static int lock_error(int folder_fd, int fd, bool is_rival)
{
    enum { LONGEST_CLAIM = 60 }; /* seconds */
    int error = flock(fd, LOCK_EX | LOCK_NB) ? errno : 0;
    struct stat held, named;
    if (fstat(fd, &held))
        return errno;
    /* The last holder may have replaced or removed the file since it was opened. */
    if (error == EWOULDBLOCK || fstatat(folder_fd, CELLS_FILE, &named, 0) ||
        held.st_ino != named.st_ino)
        return EWOULDBLOCK;
    /* Where there are no locks, only age tells an abandoned claim from a live one. */
    return error && is_rival && time(nullptr) - held.st_mtime < LONGEST_CLAIM ? EWOULDBLOCK : 0;
}

int folder_lock_error(int folder_fd, bool create, int *cells_fd)
{
    const int flags = O_RDWR | O_CLOEXEC;
    int fd = openat(folder_fd, CELLS_FILE, flags | (create ? O_CREAT | O_EXCL : 0), 0666);
    bool is_rival = create && fd < 0 && errno == EEXIST;
    if (is_rival)
        fd = openat(folder_fd, CELLS_FILE, flags | O_NOFOLLOW);
    if (fd < 0)
        return errno;
    int error = lock_error(folder_fd, fd, is_rival);
    if (error)
        close(fd);
    else
        *cells_fd = fd;
    return error;
}
