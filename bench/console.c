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

FILE *console_divert_output(void)
{
    int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    FILE *results = fdopen(fd, "w");
    if (!results) {
        close(fd);
        return stdout;
    }
    fflush(stdout);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return results;
}

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? (int)strtol(text, nullptr, 10) : -1;
}

struct launch console_launch(void)
{
    /* An mpirun that started its daemons by srun leaves srun's variables too, so it comes first. */
    static const struct {
        const char *rank, *size;
    } launchers[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"},
        {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
    };
    for (size_t i = 0; i < sizeof launchers / sizeof *launchers; i++)
        if (getenv(launchers[i].rank))
            return (struct launch){.rank = number_in(launchers[i].rank),
                                   .size = number_in(launchers[i].size),
                                   .offers_mpi = true,
                                   .is_hydra = getenv("MPI_LOCALRANKID") != nullptr};
    /* The shell of srun --pty is one task, whatever the size of its step. */
    return (struct launch){.rank = number_in("SLURM_PROCID"),
                           .size =
                               getenv("SLURM_PTY_PORT") ? 1 : number_in("SLURM_STEP_NUM_TASKS")};
}

int console_launcher_rank(void)
{
    struct launch launch = console_launch();
    return launch.offers_mpi ? launch.rank : -1;
}

bool console_is_terminal(int fd)
{
    if (console_launcher_rank() < 0)
        return isatty(fd == STDOUT_FILENO ? fileno(stdout) : fd);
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
