/*
 * gpu-check PLUGIN [MIB]: proves the nvlink plugin on this machine's GPUs, with buffers of MIB.
 * CUDA does not survive a fork, so this process leaves every call to a child.
 */
#include <dlfcn.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/gpu/checks.h"
#include "tests/gpu/inspection.h"
#include "tests/gpu/outcome.h"
#include "tests/gpu/reference.h"

enum { EXIT_USAGE = 2, EXIT_NO_GPU = 77, MAX_MIB = 1 << 20 };

struct machine {
    const struct plugin *plugin;
    size_t buffer_bytes;
    int count;
    struct device devices[MAX_DEVICES];
    struct inspection inspections[MAX_DEVICES];
    bool can_share_first;
    struct error error;
};

static pid_t start_child(void)
{
    pid_t child = fork();
    if (child < 0) {
        perror("gpu-check: fork");
        exit(EXIT_USAGE);
    }
    if (child == 0)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

static void wait_for(pid_t child)
{
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        outcome(OUTCOME_FAIL, "a process hung");
    else if (WIFSIGNALED(status))
        outcome(OUTCOME_FAIL, "a process died: %s", strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != 0)
        outcome(OUTCOME_FAIL, "a process stopped before its last check");
}

static void list_devices(struct machine *machine)
{
    outcome_subject("listing the GPUs");
    pid_t child = start_child();
    if (child == 0) {
        machine->count = machine->plugin->memory->list(machine->devices, &machine->error);
        machine->can_share_first = machine->count > 0 && reference_can_share(machine->devices);
        for (int i = 0; i < machine->count; i++)
            machine->plugin->memory->inspect(&machine->devices[i], &machine->inspections[i]);
        exit(0);
    }
    wait_for(child);

    size_t smallest = SIZE_MAX;
    for (int i = 0; i < machine->count; i++) {
        const struct device *device = &machine->devices[i];
        printf("%s: %s, %s, driver %s\n", device->name, device->model, device->pci, device->driver);
        inspection_print(&machine->inspections[i]);
        if (device->default_buffer_bytes < smallest)
            smallest = device->default_buffer_bytes;
    }
    if (!machine->buffer_bytes)
        machine->buffer_bytes = smallest;
}

[[noreturn]] static void run_end(const struct machine *machine, int gpu, int id, int socket)
{
    struct end end = {
        .memory_ops = machine->plugin->memory,
        .ops = machine->plugin->transport,
        .socket = socket,
        .site = {.id = id, .device = machine->devices[gpu]},
        .inspection = &machine->inspections[gpu],
    };
    end_open(&end, machine->buffer_bytes);
    if (socket == NO_PARTNER)
        check_alone(&end);
    else
        check_pair(&end);
    end_close(&end);
    exit(0);
}

static void run_alone(const struct machine *machine, int gpu)
{
    outcome_subject("%s", machine->devices[gpu].name);
    pid_t child = start_child();
    if (child == 0)
        run_end(machine, gpu, 0, NO_PARTNER);
    wait_for(child);
}

static void run_with_first(const struct machine *machine, int gpu)
{
    outcome_subject("%s and %s", machine->devices[0].name, machine->devices[gpu].name);
    if (gpu == 0 && !machine->can_share_first) {
        outcome(OUTCOME_SKIP, "its compute mode does not admit two processes");
        return;
    }
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, sockets) != 0) {
        perror("gpu-check: socketpair");
        exit(EXIT_USAGE);
    }
    pid_t children[2];
    for (int id = 0; id < 2; id++) {
        children[id] = start_child();
        if (children[id] == 0) {
            close(sockets[1 - id]);
            run_end(machine, id == 0 ? 0 : gpu, id, sockets[id]);
        }
    }
    close(sockets[0]);
    close(sockets[1]);
    wait_for(children[0]);
    wait_for(children[1]);
}

static bool read_arguments(int argc, char **argv, struct machine *machine, struct error *error)
{
    if (argc < 2 || argc > 3)
        return fail(error, ERROR_FAILED, "usage: gpu-check PLUGIN [MIB]");
    if (argc == 3) {
        char *rest = nullptr;
        long mib = strtol(argv[2], &rest, 10);
        if (*rest || mib < 1 || mib > MAX_MIB)
            return fail(error, ERROR_FAILED, "the buffer size is a number of MiB, from 1 to %d",
                        MAX_MIB);
        machine->buffer_bytes = (size_t)mib << 20;
    }
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    machine->plugin = library ? dlsym(library, "meshbw_plugin") : nullptr;
    if (!machine->plugin)
        return fail(error, ERROR_FAILED, "%s", dlerror());
    if (machine->plugin->abi != PLUGIN_ABI || strcmp(machine->plugin->name, "nvlink") != 0)
        return fail(error, ERROR_FAILED, "%s is not this version's nvlink plugin", argv[1]);
    return true;
}

int main(int argc, char **argv)
{
    struct machine *machine = shared_memory(sizeof *machine);
    if (!read_arguments(argc, argv, machine, &machine->error)) {
        fprintf(stderr, "gpu-check: %s\n", machine->error.text);
        return EXIT_USAGE;
    }
    outcome_start();
    list_devices(machine);
    if (machine->count < 0) {
        fprintf(stderr, "gpu-check: nothing was checked: %s\n", machine->error.text);
        return machine->error.kind == ERROR_UNSUPPORTED ? EXIT_NO_GPU : EXIT_FAILURE;
    }

    for (int gpu = 0; gpu < machine->count; gpu++)
        run_alone(machine, gpu);
    for (int gpu = 0; gpu < machine->count; gpu++)
        run_with_first(machine, gpu);
    if (machine->count == 1) {
        outcome_subject("between GPUs");
        outcome(OUTCOME_SKIP, "only one is visible");
    }
    return outcome_finish();
}
