#include "transports/hccs/hccn.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static const char DRIVER_TOOL[] = "/usr/local/Ascend/driver/tools/hccn_tool";
enum { PATIENCE_SECONDS = 15, OUTPUT_BYTES = 2048, MOST_WORDS = 8 };
enum { BUSY_TRIES = 20, BUSY_PAUSE_MICROSECONDS = 10000 };

struct call {
    char command[96]; /* as a user would type it */
    char output[OUTPUT_BYTES];
};

__attribute__((format(printf, 3, 4))) static void conclude(struct port *port, enum port_state state,
                                                           const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    port->state = state;
    vsnprintf(port->why, sizeof port->why, format, arguments);
    va_end(arguments);
}

/* Returns an errno value. */
static int spawn(char *const words[], int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);
    int problem = posix_spawnp(pid, words[0], &actions, nullptr, words, environ);
    if (problem == ENOENT)
        problem = posix_spawn(pid, DRIVER_TOOL, &actions, nullptr, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

/* False if the tool outlasts our patience. */
static bool collect(int input, char output[OUTPUT_BYTES])
{
    size_t used = 0;
    for (time_t deadline = time(nullptr) + PATIENCE_SECONDS; time(nullptr) < deadline;) {
        if (poll(&(struct pollfd){input, POLLIN, 0}, 1, 250) <= 0)
            continue;
        ssize_t got = read(input, output + used, OUTPUT_BYTES - 1 - used);
        if (got <= 0)
            return true;
        used += got;
    }
    return false;
}

/* No shell is involved. What the tool prints decides, as its exit status is not documented. */
static bool ask_once(int physical, const char *topic, const char *address, struct call *call,
                     struct port *port)
{
    char number[16];
    snprintf(number, sizeof number, "%d", physical);
    const char *words[MOST_WORDS] = {
        "hccn_tool", "-i", number, topic, "-g", address ? "address" : nullptr, address};
    *call = (struct call){0};
    snprintf(call->command, sizeof call->command, "hccn_tool -i %d %s -g%s%s", physical, topic,
             address ? " address " : "", address ? address : "");
    int ends[2];
    pid_t pid = 0;
    if (pipe2(ends, O_CLOEXEC)) {
        conclude(port, PORT_UNKNOWN, "hccn_tool cannot run: %s", strerror(errno));
        return false;
    }
    int problem = spawn((char *const *)words, ends[1], &pid);
    close(ends[1]);
    bool ended = !problem && collect(ends[0], call->output);
    close(ends[0]);
    if (problem == ENOENT) {
        conclude(port, PORT_UNKNOWN, "hccn_tool is missing");
    } else if (problem) {
        conclude(port, PORT_UNKNOWN, "hccn_tool cannot run: %s", strerror(problem));
    } else {
        kill(pid, SIGKILL);
        waitpid(pid, nullptr, 0);
        if (!ended)
            conclude(port, PORT_UNKNOWN, "'%s' did not end", call->command);
    }
    return ended;
}

/* The tool may turn a caller away while it serves another, and all of a host's NPUs ask at once. */
static bool ask(int physical, const char *topic, const char *address, struct call *call,
                struct port *port)
{
    for (int tries = 1; ask_once(physical, topic, address, call, port); tries++) {
        if (tries == BUSY_TRIES || !strstr(call->output, "hccn_tool is busy"))
            return true;
        usleep((tries + physical % BUSY_TRIES) * BUSY_PAUSE_MICROSECONDS);
    }
    return false;
}

static void quote(const struct call *call, enum port_state state, struct port *port)
{
    const char *line = call->output + strspn(call->output, " \r\n");
    conclude(port, state, "'%s' says '%.*s'", call->command, (int)strcspn(line, "\r\n"), line);
}

void hccn_read_port(int physical, struct port *out)
{
    *out = (struct port){.state = PORT_UP};
    struct call call;
    if (!ask(physical, "-link", nullptr, &call, out))
        return;
    if (!strstr(call.output, "link status: UP"))
        quote(&call, strstr(call.output, "link status: DOWN") ? PORT_BROKEN : PORT_UNKNOWN, out);

    struct port addressed = {.state = PORT_UP};
    if (ask(physical, "-ip", nullptr, &call, &addressed)) {
        const char *field = strstr(call.output, "ipaddr:");
        struct in_addr parsed;
        if (field && sscanf(field, "ipaddr: %15[0-9.]", out->address) == 1 &&
            inet_pton(AF_INET, out->address, &parsed) == 1 && parsed.s_addr)
            return;
        /* It may have an IPv6 address, so only HCCL can tell. */
        if (strstr(call.output, "no ip was preset"))
            conclude(&addressed, PORT_UNKNOWN, "'%s' gives no address", call.command);
        else
            quote(&call, PORT_UNKNOWN, &addressed);
    }
    *out->address = '\0';
    if (out->state == PORT_UP)
        *out = addressed;
}

void hccn_ping(int physical, const char *address, struct port *out)
{
    static const char SENT[] = "packets transmitted,";
    *out = (struct port){.state = PORT_UP};
    struct call call;
    if (!ask(physical, "-ping", address, &call, out))
        return;
    char *count = strstr(call.output, SENT), *end = nullptr;
    long received = count ? strtol(count += strlen(SENT), &end, 10) : 0;
    /* It sends 4,096 bytes, which a working port with a smaller MTU refuses. */
    if (strstr(call.output, "Message too long"))
        conclude(out, PORT_UNKNOWN, "'%s' is too long for the port", call.command);
    else if (end == count && !strstr(call.output, "Destination Host Unreachable"))
        quote(&call, PORT_UNKNOWN, out);
    else if (received == 0)
        conclude(out, PORT_BROKEN, "'%s' got no reply", call.command);
}
