#include "bench/crew.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/clock.h"
#include "bench/worker.h"
#include "report/alloc.h"

/* Seconds for a worker to end. One stuck in a driver call may never do so, even when killed. */
static const double EXIT_WAIT = 5;

struct member {
    bool alive;
    int socket;
    pid_t process;
    pthread_t thread;
    int thread_socket;
    bool busy;
    bool driver_answers; /* with `failure` if that has text, else with success */
    struct error failure;
    struct envelope asked;
    double deadline;
};

struct crew {
    bool in_driver;
    int count;
    struct member members[MAX_DEVICES];
};

struct crew *crew_new(bool in_driver)
{
    struct crew *crew = allocate(1, sizeof *crew);
    crew->in_driver = in_driver;
    return crew;
}

static void *serve_on_thread(void *member)
{
    int socket = ((struct member *)member)->thread_socket;
    worker_serve(socket, true);
    close(socket);
    return NULL;
}

/* Returns an errno value. */
static int spawn(struct member *member, int socket)
{
    char driver[16];
    snprintf(driver, sizeof driver, "%d", (int)getpid());
    char *arguments[] = {"meshbw", WORKER_ARGUMENT, driver, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, WORKER_FD);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    /* Libraries log to standard output, which is for results alone. */
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    /* By its own name, so that ps shows meshbw and not "exe". */
    char *program = realpath("/proc/self/exe", NULL);
    int result = posix_spawn(&member->process, program ? program : "/proc/self/exe", &actions, NULL,
                             arguments, environ);
    free(program);
    posix_spawn_file_actions_destroy(&actions);
    close(socket);
    return result;
}

static bool start(const struct crew *crew, struct member *member)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0)
        return fail(&member->failure, ERROR_FAILED, "cannot start a worker: %m");
    member->socket = sockets[0];
    member->thread_socket = sockets[1];
    int result = crew->in_driver ? pthread_create(&member->thread, NULL, serve_on_thread, member)
                                 : spawn(member, sockets[1]);
    member->alive = result == 0;
    if (!member->alive)
        close(member->socket);
    return member->alive ||
           fail(&member->failure, ERROR_FAILED, "cannot start a worker: %s", strerror(result));
}

/* The wait status, or -1 if the process is still there after EXIT_WAIT. */
static int reap(pid_t process)
{
    int status = -1;
    struct timespec nap = clock_span(0.001);
    for (double deadline = clock_now() + EXIT_WAIT;
         waitpid(process, &status, WNOHANG) == 0 && clock_now() < deadline;)
        nanosleep(&nap, NULL);
    return status;
}

static int kill_member(const struct crew *crew, struct member *member)
{
    if (!member->alive)
        return -1;
    member->alive = false;
    if (!crew->in_driver)
        kill(member->process, SIGKILL);
    close(member->socket);
    return crew->in_driver ? -1 : reap(member->process);
}

void crew_command(struct crew *crew, const struct command *command)
{
    struct member *member = &crew->members[command->envelope.slot];
    if (crew->count <= command->envelope.slot)
        crew->count = command->envelope.slot + 1;
    member->busy = true;
    member->asked = command->envelope;
    member->deadline = clock_now() + command->timeout + CREW_GRACE;
    member->failure = (struct error){0};
    member->driver_answers = true;
    if (command->envelope.kind == COMMAND_KILL) {
        kill_member(crew, member);
    } else if (member->alive || start(crew, member)) {
        /* If the worker has died this fails, and crew_wait() finds its socket closed. */
        TEMP_FAILURE_RETRY(send(member->socket, command, command->envelope.bytes, MSG_NOSIGNAL));
        member->driver_answers = false;
    }
}

bool crew_is_all_busy(const struct crew *crew)
{
    for (int i = 0; i < crew->count; i++)
        /* While endpoints are opened, commands may come for workers that do not exist yet. */
        if (!crew->members[i].busy || crew->members[i].asked.kind <= COMMAND_OPEN)
            return false;
    return crew->count > 0;
}

static void explain_death(int status, struct error *out)
{
    if (status != -1 && WIFSIGNALED(status))
        fail(out, ERROR_FAILED, "the worker died of signal %d (%s)", WTERMSIG(status),
             strsignal(WTERMSIG(status)));
    else
        fail(out, ERROR_FAILED, "the worker ended without an answer");
}

static bool take_reply(const struct crew *crew, struct member *member, bool readable,
                       struct reply *out)
{
    if (readable) {
        if (TEMP_FAILURE_RETRY(recv(member->socket, out, sizeof *out, 0)) > 0)
            return true;
        explain_death(kill_member(crew, member), &member->failure);
    } else if (!member->driver_answers) {
        if (clock_now() < member->deadline)
            return false;
        kill_member(crew, member);
        fail(&member->failure, ERROR_TIMEOUT, "the worker hung in a library call");
    }
    out->envelope = member->asked;
    out->envelope.bytes = BYTES_THROUGH(out, error);
    out->error = member->failure;
    out->failed = out->lost = member->failure.text[0] != '\0';
    return true;
}

bool crew_wait(struct crew *crew, double seconds, struct reply *out)
{
    struct pollfd waits[MAX_DEVICES];
    for (int i = 0; i < crew->count; i++) {
        const struct member *member = &crew->members[i];
        bool awaited = member->busy && !member->driver_answers;
        waits[i] = (struct pollfd){awaited ? member->socket : -1, POLLIN, 0};
        if (member->busy && member->driver_answers)
            seconds = 0;
    }
    struct timespec span = clock_span(seconds);
    ppoll(waits, crew->count, &span, NULL);
    for (int i = 0; i < crew->count; i++) {
        struct member *member = &crew->members[i];
        if (member->busy && take_reply(crew, member, waits[i].revents, out)) {
            member->busy = false;
            return true;
        }
    }
    return false;
}

void crew_free(struct crew *crew)
{
    for (int i = 0; i < crew->count; i++)
        if (crew->members[i].alive)
            close(crew->members[i].socket);
    for (int i = 0; i < crew->count; i++) {
        struct member *member = &crew->members[i];
        if (member->alive && crew->in_driver)
            pthread_join(member->thread, NULL);
        else if (member->alive && reap(member->process) == -1)
            kill(member->process, SIGKILL);
    }
    free(crew);
}
