#include "bench/crew.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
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
/* Seconds between looks at a worker that is ending. */
static const double EXIT_NAP = 0.001;

struct member {
    bool alive;
    int socket;
    pid_t process; /* 0 once it is reaped or given up */
    int wait_status;
    pthread_t thread;
    int thread_socket;
    bool busy;
    bool driver_answers; /* with `failure` if that has text, else with success */
    bool died;           /* by itself; the wait status says how */
    struct error failure;
    struct envelope asked;
    double deadline; /* to answer, or once killed to be gone */
};

struct crew {
    bool in_driver;
    struct stopwatch awake;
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
    return nullptr;
}

/* Returns an errno value. */
static int spawn(struct member *member, int socket)
{
    char driver[16];
    snprintf(driver, sizeof driver, "%d", (int)getpid());
    char *arguments[] = {"meshbw", WORKER_ARGUMENT, driver, nullptr};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, WORKER_FD);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    /* Libraries log to standard output, which is for results alone. */
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    /* By its own name, so that ps shows meshbw and not "exe". */
    char *program = realpath("/proc/self/exe", nullptr);
    int result = posix_spawn(&member->process, program ? program : "/proc/self/exe", &actions,
                             nullptr, arguments, environ);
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
    int result = crew->in_driver ? pthread_create(&member->thread, nullptr, serve_on_thread, member)
                                 : spawn(member, sockets[1]);
    member->alive = result == 0;
    if (!member->alive) {
        member->process = 0;
        close(member->socket);
    }
    return member->alive ||
           fail(&member->failure, ERROR_FAILED, "cannot start a worker: %s", strerror(result));
}

static double awake_seconds(struct crew *crew)
{
    return stopwatch_read(&crew->awake, clock_now());
}

/* A worker that has lost its socket ends by itself. */
static void release(struct crew *crew, struct member *member)
{
    member->alive = false;
    member->wait_status = 0;
    member->deadline = awake_seconds(crew) + EXIT_WAIT;
    close(member->socket);
}

static void kill_member(struct crew *crew, struct member *member)
{
    member->driver_answers = true;
    if (member->alive && !crew->in_driver)
        kill(member->process, SIGKILL);
    if (member->alive)
        release(crew, member);
}

/* Of a worker that was released. One that outstays its deadline is killed and given up. */
static bool is_gone(struct crew *crew, struct member *member)
{
    if (member->process && waitpid(member->process, &member->wait_status, WNOHANG) == 0) {
        if (awake_seconds(crew) < member->deadline)
            return false;
        kill(member->process, SIGKILL);
    }
    member->process = 0;
    return true;
}

void crew_command(struct crew *crew, const struct command *command)
{
    struct member *member = &crew->members[command->envelope.slot];
    if (crew->count <= command->envelope.slot)
        crew->count = command->envelope.slot + 1;
    member->busy = true;
    member->asked = command->envelope;
    member->deadline = awake_seconds(crew) + command->timeout + CREW_GRACE;
    member->failure = (struct error){0};
    member->died = false;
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
    if (WIFSIGNALED(status))
        fail(out, ERROR_FAILED, "the worker died of signal %d (%s)", WTERMSIG(status),
             strsignal(WTERMSIG(status)));
    else
        fail(out, ERROR_FAILED, "the worker ended without an answer");
}

static bool take_reply(struct crew *crew, struct member *member, bool readable, struct reply *out)
{
    if (readable) {
        if (TEMP_FAILURE_RETRY(recv(member->socket, out, sizeof *out, 0)) > 0)
            return true;
        kill_member(crew, member);
        member->died = true;
    } else if (!member->driver_answers) {
        if (crew->awake.seconds < member->deadline)
            return false;
        kill_member(crew, member);
        fail(&member->failure, ERROR_TIMEOUT, "the worker hung in a library call");
    }
    /* Its successor needs the device memory that it holds. */
    if (!is_gone(crew, member))
        return false;
    if (member->died)
        explain_death(member->wait_status, &member->failure);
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
            seconds = fmin(seconds, member->process ? EXIT_NAP : 0);
    }
    /* Before the wait, so that no worker is judged on a look from before a suspension. */
    awake_seconds(crew);
    struct timespec span = clock_span(seconds);
    ppoll(waits, crew->count, &span, nullptr);
    for (int i = 0; i < crew->count; i++) {
        struct member *member = &crew->members[i];
        if (member->busy && take_reply(crew, member, waits[i].revents, out)) {
            member->busy = false;
            return true;
        }
    }
    return false;
}

void crew_kill(struct crew *crew)
{
    for (int i = 0; i < crew->count; i++) {
        kill_member(crew, &crew->members[i]);
        crew->members[i].busy = false;
    }
}

void crew_free(struct crew *crew)
{
    bool joinable[MAX_DEVICES] = {false};
    for (int i = 0; i < crew->count; i++) {
        joinable[i] = crew->in_driver && crew->members[i].alive;
        if (crew->members[i].alive)
            release(crew, &crew->members[i]);
    }
    struct timespec nap = clock_span(EXIT_NAP);
    for (int i = 0; i < crew->count; i++) {
        if (joinable[i])
            pthread_join(crew->members[i].thread, nullptr);
        while (!is_gone(crew, &crew->members[i]))
            nanosleep(&nap, nullptr);
    }
    free(crew);
}
