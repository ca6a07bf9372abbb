#include "bench/sentinel.h"

#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "bench/clock.h"
#include "bench/console.h"
#include "bench/options.h"
#include "report/why.h"

/* Seconds. A driver that is blocked, on a pipe or a disk, has this long to act on a signal. */
static const double SIGNAL_GRACE = 30;
/* Seconds. One Ctrl-C can arrive twice: from the terminal, and passed on by a wrapper. */
static const double ECHO = 0.1;

/* Schedulers send the last three as warnings that the job's time is nearly up. */
static const int ENDING_SIGNALS[] = {SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2, SIGXCPU};

static sigset_t awaited;
static atomic_bool deferring;
static atomic_int first_signal;

static struct {
    pthread_mutex_t lock;
    double seconds; /* INFINITY for none */
    struct stopwatch elapsed;
    int status;
    char message[WHY_BYTES];
} limit = {.lock = PTHREAD_MUTEX_INITIALIZER, .seconds = INFINITY};

/* Standard error may be the very thing that the main thread is stuck on. */
[[noreturn]] static void quit(int status, const char *message)
{
    if (*message && poll(&(struct pollfd){STDERR_FILENO, POLLOUT, 0}, 1, 0) > 0 &&
        ftrylockfile(stderr) == 0)
        console_error(message);
    _Exit(status);
}

[[noreturn]] static void quit_for_signal(int signal)
{
    char message[64] = "";
    if (console_launcher_rank() <= 0)
        snprintf(message, sizeof message, "stopped at once by SIG%s", sigabbrev_np(signal));
    quit(EXIT_INCOMPLETE, message);
}

static void enforce_limit(void)
{
    pthread_mutex_lock(&limit.lock);
    if (stopwatch_read(&limit.elapsed, clock_now()) > limit.seconds)
        quit(limit.status, limit.message);
    pthread_mutex_unlock(&limit.lock);
}

static void *keep_watch(void *unused)
{
    struct stopwatch since_signal = {0};
    struct timespec tick = clock_span(STOPWATCH_STEP);
    for (;;) {
        int signal = sigtimedwait(&awaited, nullptr, &tick);
        if (signal > 0 && !deferring)
            quit_for_signal(signal);
        if (signal > 0 && !first_signal)
            first_signal = signal;
        double waited = first_signal ? stopwatch_read(&since_signal, clock_now()) : 0;
        if (signal == SIGINT && waited > ECHO)
            quit_for_signal(signal);
        if (waited > SIGNAL_GRACE)
            quit_for_signal(first_signal);
        enforce_limit();
    }
    return unused;
}

void sentinel_start(void)
{
    sigset_t before;
    sigemptyset(&awaited);
    for (size_t i = 0; i < sizeof ENDING_SIGNALS / sizeof *ENDING_SIGNALS; i++)
        sigaddset(&awaited, ENDING_SIGNALS[i]);
    pthread_sigmask(SIG_BLOCK, &awaited, &before);

    /* A blocked signal is kept even if it is ignored, as under nohup. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler == SIG_IGN)
        sigdelset(&awaited, SIGHUP);

    pthread_t thread;
    if (pthread_create(&thread, nullptr, keep_watch, nullptr) == 0)
        pthread_detach(thread);
    else
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

void sentinel_defer_signals(void)
{
    deferring = true;
}

int sentinel_signal(void)
{
    return first_signal;
}

void sentinel_set_limit(double seconds, int status, const char *message)
{
    pthread_mutex_lock(&limit.lock);
    limit.seconds = seconds;
    limit.elapsed = (struct stopwatch){0};
    limit.status = status;
    snprintf(limit.message, sizeof limit.message, "%s", message);
    pthread_mutex_unlock(&limit.lock);
}

void sentinel_clear_limit(void)
{
    sentinel_set_limit(INFINITY, EXIT_PASS, "");
}
