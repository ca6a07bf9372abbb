#include "transports/hccs/cann.h"

#include <dlfcn.h>
#include <pthread.h>
#include <unistd.h>

#define SET_ENV_FIX "source CANN's set_env.sh on every host, before the launcher starts meshbw"

struct cann cann;

struct symbol {
    void **address;
    const char *name;
};

#define SYMBOL(result, name, parameters) {(void **)&cann.name, #name},

/* `symbols` ends with a zeroed one. */
static bool resolve(void *library, const char *file, const struct symbol *symbols,
                    struct error *error)
{
    for (; symbols->name; symbols++)
        if (!(*symbols->address = dlsym(library, symbols->name)))
            return fail(error, ERROR_FAILED, "%s lacks %s; install CANN 8.5 or later", file,
                        symbols->name);
    return true;
}

static bool started;
static struct error start_error;

static bool start(struct error *error)
{
    const char *file = "libacl_rt.so";
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library) {
        /* Without the library, NPUs would be passed over for host memory in silence. */
        bool has_driver = access("/dev/davinci_manager", F_OK) == 0;
        fail(error, has_driver ? ERROR_FAILED : ERROR_UNSUPPORTED, "no Ascend runtime: %s%s",
             dlerror(), has_driver ? "; " SET_ENV_FIX : "");
        library = dlopen(file = "libascendcl.so", RTLD_NOW | RTLD_LOCAL);
    }
    if (!library ||
        !resolve(library, file, (const struct symbol[]){ACL_FUNCTIONS(SYMBOL){0}}, error))
        return false;
    resolve(library, file, (const struct symbol[]){ACL_OPTIONAL_FUNCTIONS(SYMBOL){0}},
            &(struct error){0});
    return ACL_CALL(error, aclInit, nullptr);
}

static void start_once(void)
{
    started = start(&start_error);
}

bool cann_load_runtime(struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_once);
    if (!started)
        *error = start_error;
    return started;
}

static bool load(const char *file, const struct symbol *symbols, struct error *error)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    bool loaded = library ? resolve(library, file, symbols, error)
                          : fail(error, ERROR_FAILED, "%s; install CANN's operator package, and %s",
                                 dlerror(), SET_ENV_FIX);
    if (!loaded)
        error->kind = ERROR_UNSUPPORTED; /* no link is at fault */
    return loaded;
}

bool cann_load_hccl(struct error *error)
{
    return load("libhccl.so", (const struct symbol[]){HCCL_FUNCTIONS(SYMBOL){0}}, error);
}

bool cann_load_operators(struct error *error)
{
    return load("libopapi.so", (const struct symbol[]){OPERATOR_FUNCTIONS(SYMBOL){0}}, error);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

/*
 * The runtime keeps the explanation for HCCL too. It follows a process id and a time, which would
 * make every cell's cause differ, and for an inner error also a line that says nothing.
 */
static bool explain(struct error *error)
{
    const char *text = or_empty(cann.aclGetRecentErrMsg()), *stamp = strstr(text, "[PID: ");
    int stamp_bytes = 0;
    if (stamp) {
        sscanf(stamp, "[PID: %*s %*s %n", &stamp_bytes);
        text = stamp + stamp_bytes;
    }
    size_t used = strlen(error->text);
    snprintf(error->text + used, sizeof error->text - used, "%s%.*s", *text ? ": " : "",
             (int)strcspn(text, "\r\n"), text);
    return false;
}

bool acl_succeeded(int code, const char *call, struct error *error)
{
    if (code == ACL_OUT_OF_MEMORY)
        return fail(error, ERROR_UNSUPPORTED,
                    "%s: the NPU's memory is full; end the jobs that npu-smi info lists, or give a "
                    "smaller -b",
                    call);
    if (!code)
        return true;
    fail(error, ERROR_FAILED, "%s: error %d", call, code);
    return explain(error);
}

bool acl_answered(int code)
{
    if (code)
        cann.aclGetRecentErrMsg();
    return !code;
}

bool hccl_succeeded(int code, const char *call, struct error *error)
{
    if (!code)
        return true;
    fail(error, ERROR_FAILED, "%s: %s (%d)", call, or_empty(cann.HcclGetErrorString(code)), code);
    return explain(error);
}
