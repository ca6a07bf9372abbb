#include "bench/console.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "report/text.h"

void console_reserve_descriptors(void)
{
    /* Read-only, so that writing still fails. open() gives the lowest free descriptor. */
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            return;
}

int console_launcher_rank(void)
{
    static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    for (size_t i = 0; i < sizeof variables / sizeof *variables; i++) {
        const char *rank = getenv(variables[i]);
        if (rank)
            return (int)strtol(rank, NULL, 10);
    }
    return -1;
}

bool console_is_terminal(int fd)
{
    if (console_launcher_rank() < 0)
        return isatty(fd);
    /* mpirun gives ranks a terminal and a pipe wherever its own output goes, so look at that. */
    char link[64], target[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/fd/%d", (int)getppid(), fd);
    return readlink(link, target, sizeof target - 1) > 0 &&
           (strstr(target, "/dev/pts/") == target || strstr(target, "/dev/tty") == target);
}

void console_error(const char *text)
{
    fputs("meshbw: ", stderr);
    text_print_safely(stderr, text);
    fputc('\n', stderr);
}

enum exit_status console_refuse(const char *why)
{
    console_error(why);
    return EXIT_CANNOT_START;
}
