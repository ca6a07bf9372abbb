/* The start of a bundle: it loads the libraries and the program that follow it in its file. */
#include <dlfcn.h>
#include <signal.h>

#include "bench/bundle/cargo.h"
#include "bench/options.h"

/* One that the node's MPI has loaded stays: two copies of hwloc in a process would mix. */
static bool load_library(const struct cargo *library, struct error *error)
{
    return dlopen(library->name, RTLD_NOW | RTLD_NOLOAD) ||
           cargo_load(library, RTLD_NOW | RTLD_GLOBAL, error);
}

static void *load_program(struct error *error)
{
    struct cargo cargo[MAX_CARGO];
    int count = cargo_list(cargo, error);
    if (count < 0)
        return nullptr;
    /* The program is last, so a file that has it is whole. */
    if (!count || strcmp(cargo[count - 1].kind, "program") != 0) {
        fail(error, ERROR_UNSUPPORTED, "this file was cut short or stripped; copy it again");
        return nullptr;
    }
    for (int i = 0; i < count; i++)
        if (strcmp(cargo[i].kind, "library") == 0 && !load_library(&cargo[i], error))
            return nullptr;
    return cargo_load(&cargo[count - 1], RTLD_NOW | RTLD_LOCAL, error);
}

int main(int argc, char **argv)
{
    /* A file-size limit holds for memory files too. It must fail the copy, and not kill. */
    signal(SIGXFSZ, SIG_IGN);
    struct error error;
    void *program = load_program(&error);
    if (!program) {
        fprintf(stderr, "meshbw: %s\n", error.text);
        return EXIT_CANNOT_START;
    }
    return ((int (*)(int, char **))dlsym(program, "main"))(argc, argv);
}
