/*
 * Modules and launches. A launch runs the kernel's own source, one thread after another, once
 * the ranges in its parameters have been checked and turned into pointers that the CPU can use.
 */
#include <stdlib.h>
#include <string.h>

#include "copy.h"
#include "cpu_ptx.h"
#include "link.h"

#include "kernels/gpu.cu" /* NOLINT(bugprone-suspicious-include) */

enum {
    /* Above this, a grid's strides thrash the CPU's caches, so one thread does all the work. */
    FULL_GRID_BYTES = 256 << 10,
    KERNEL_START_NS = 2000,
    WORD = sizeof(uint64_t),
    VECTOR = sizeof(struct gpu_vector),
};

/* Such a kernel touches no memory, so its pointers may be anything. */
static const struct outcome NO_WORK = {.ns = KERNEL_START_NS};

#define READS CU_MEM_ACCESS_FLAGS_PROT_READ
#define WRITES CU_MEM_ACCESS_FLAGS_PROT_READWRITE

/* Makes a view, `name`, of the range at `pointer`, or ends the kernel with the device's error. */
#define REACH(name, pointer, bytes, alignment, access)                                             \
    struct view name;                                                                              \
    if ((uintptr_t)(pointer) % (alignment))                                                        \
        return (struct outcome){.error = CUDA_ERROR_MISALIGNED_ADDRESS};                           \
    if (!view_of((uintptr_t)(pointer), bytes, context->gpu, access, &(name)))                      \
        return (struct outcome)                                                                    \
        {                                                                                          \
            .error = CUDA_ERROR_ILLEGAL_ADDRESS                                                    \
        }

#define PARAMETERS(name)                                                                           \
    struct gpu_##name##_parameters p;                                                              \
    _Static_assert(sizeof p <= PARAMETER_BYTES, "a job holds the parameters");                     \
    memcpy(&p, job->parameters, sizeof p)

#define RUN_GRID(kernel, bytes)                                                                    \
    running.thread_count = (bytes) > FULL_GRID_BYTES ? 1 : job->blocks * job->block_threads;       \
    for (running.thread = 0; running.thread < running.thread_count; running.thread++) {            \
        running.block = running.thread / job->block_threads;                                       \
        kernel(p);                                                                                 \
    }

static bool gate_is_closed(CUcontext context, const struct job *job)
{
    PARAMETERS(gate);
    struct view opened;
    return view_of((uintptr_t)p.opened, WORD, context->gpu, READS, &opened) &&
           *(const volatile uint64_t *)opened.data < p.ticket;
}

static bool gate_ends(const struct gpu_gate_parameters *p)
{
    if (setjmp(running.paused))
        return false;
    gpu_gate(*p);
    return true;
}

static struct outcome run_gate(CUcontext context, struct job *job)
{
    PARAMETERS(gate);
    REACH(opened, p.opened, WORD, WORD, READS);
    REACH(expired, p.expired, WORD, WORD, WRITES);
    p.opened = (void *)opened.data;
    p.expired = (void *)expired.data;
    if (!job->first_attempt_ns)
        job->first_attempt_ns = real_clock_ns();
    running.started_ns = job->first_attempt_ns;
    return (struct outcome){.blocked = !gate_ends(&p)};
}

static struct view part_of(struct view view, size_t offset, size_t bytes)
{
    view.data += offset;
    view.offset += offset;
    view.bytes = bytes;
    return view;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Laps after the first change nothing, so they are timed and not run. */
static void copy_one_lap(const struct job *job, struct gpu_copy_parameters p, struct view to,
                         struct view from)
{
    p.to = to.data;
    p.from = from.data;
    bool laps_again = p.bytes > p.window_bytes;
    p.bytes = smaller(p.bytes, p.window_bytes);
    size_t before_wrap = smaller(p.bytes, p.window_bytes - p.start);
    struct view to_end = part_of(to, p.start, before_wrap);
    struct view from_end = part_of(from, p.start, before_wrap);
    to.bytes = from.bytes = p.bytes - before_wrap;
    if (link_drops(from.gpu, to.gpu))
        return;
    if (!is_copy_of(&to_end, &from_end) || !is_copy_of(&to, &from)) {
        RUN_GRID(gpu_copy, p.bytes);
        note_copied(&to_end, &from_end);
        note_copied(&to, &from);
    }
    if (link_corrupts_once(from.gpu, to.gpu) && !laps_again)
        corrupt_once(&to_end);
}

static struct outcome run_copy(CUcontext context, struct job *job)
{
    PARAMETERS(copy);
    if (p.bytes == 0)
        return NO_WORK;
    REACH(to, p.to, p.window_bytes, VECTOR, WRITES);
    REACH(from, p.from, p.window_bytes, VECTOR, READS);
    if (p.start >= p.window_bytes)
        return (struct outcome){.error = CUDA_ERROR_ILLEGAL_ADDRESS};
    struct outcome outcome;
    if (link_stops(from.gpu, to.gpu, &outcome))
        return outcome;
    copy_one_lap(job, p, to, from);
    bool cached = 2 * p.window_bytes <= world.l2_bytes;
    outcome.ns = transfer_ns(context->gpu, ENGINE_SM, from.gpu, to.gpu, p.bytes, cached);
    outcome.is_transfer = true;
    return outcome;
}

static struct outcome run_chase(CUcontext context, struct job *job)
{
    PARAMETERS(chase);
    if (p.loads == 0)
        return NO_WORK;
    REACH(from, p.from, p.window_bytes, WORD, READS);
    REACH(wrong_offset, p.wrong_offset, WORD, WORD, WRITES);
    if (p.start >= p.window_bytes)
        return (struct outcome){.error = CUDA_ERROR_ILLEGAL_ADDRESS};
    struct outcome outcome;
    if (link_stops(from.gpu, context->gpu, &outcome))
        return outcome;
    p.from = from.data;
    p.wrong_offset = (void *)wrong_offset.data;
    running.word_loads = 0;
    running.flipped_bits = fault_between(from.gpu, context->gpu) == LINK_CORRUPT;
    RUN_GRID(gpu_chase, 0);
    running.flipped_bits = 0;
    note_written(&wrong_offset);
    double each_ns = load_ns(context->gpu, from.gpu, p.window_bytes <= world.l2_bytes);
    outcome.ns = KERNEL_START_NS + (double)running.word_loads * each_ns;
    outcome.is_transfer = true;
    return outcome;
}

/* A fill or a check crosses the memory bus once; a local copy crosses it twice. */
static struct outcome one_pass(CUcontext context, const struct view *view)
{
    double ns = transfer_ns(context->gpu, ENGINE_SM, view->gpu, view->gpu, view->bytes, false);
    return (struct outcome){.ns = KERNEL_START_NS + (view->gpu == HOST ? ns : ns / 2)};
}

static struct outcome run_fill(CUcontext context, struct job *job)
{
    PARAMETERS(fill);
    if (p.count == 0)
        return NO_WORK;
    REACH(words, p.words, p.count * WORD, WORD, WRITES);
    p.words = (void *)words.data;
    RUN_GRID(gpu_fill, words.bytes);
    note_written(&words);
    world.shared->last_fill_key[context->gpu] = p.key;
    context->swept_start = context->swept_end = 0;
    return one_pass(context, &words);
}

static struct outcome run_check(CUcontext context, struct job *job)
{
    PARAMETERS(check);
    if (p.count == 0)
        return NO_WORK;
    REACH(words, p.words, p.count * WORD, WORD, READS);
    REACH(tally, p.tally, sizeof *p.tally, WORD, WRITES);
    p.words = (void *)words.data;
    p.tally = (void *)tally.data;
    RUN_GRID(gpu_check, words.bytes);
    note_written(&tally);
    end_flow_into(context->gpu);
    return one_pass(context, &words);
}

static const struct kernel {
    const char *name;
    size_t parameter_bytes;
    struct outcome (*run)(CUcontext context, struct job *job);
} kernels[] = {
#define X(name) {"gpu_" #name, sizeof(struct gpu_##name##_parameters), run_##name},
    GPU_KERNELS(X)
#undef X
};

enum { KERNEL_COUNT = sizeof kernels / sizeof *kernels };

struct CUfunc_st {
    CUmodule module;
    const struct kernel *kernel;
};

/* Never freed, so that a function of an unloaded module is refused. */
struct CUmod_st {
    CUmodule next;
    CUcontext context; /* NULL once unloaded */
    struct CUfunc_st functions[KERNEL_COUNT];
};

static CUmodule modules;

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    ENTER(NEED_CONTEXT);
    static const unsigned char fatbin_magic[] = {0x50, 0xed, 0x55, 0xba};
    REQUIRE(module && image, INVALID_VALUE);
    REQUIRE(memcmp(image, fatbin_magic, sizeof fatbin_magic) == 0, INVALID_IMAGE);
    TRY(context_wait(current_context()));
    CUmodule loaded = malloc(sizeof *loaded);
    REQUIRE(loaded, OUT_OF_MEMORY);
    loaded->next = modules;
    loaded->context = current_context();
    for (int i = 0; i < KERNEL_COUNT; i++)
        loaded->functions[i] = (struct CUfunc_st){loaded, &kernels[i]};
    *module = modules = loaded;
    return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *hfunc, CUmodule hmod, const char *name)
{
    ENTER(NEED_CONTEXT);
    REQUIRE(hfunc && name, INVALID_VALUE);
    REQUIRE(hmod && hmod->context == current_context(), INVALID_HANDLE);
    TRY(context_wait(current_context())); /* loading a kernel waits for those that run */
    for (int i = 0; i < KERNEL_COUNT; i++) {
        if (strcmp(kernels[i].name, name) == 0) {
            *hfunc = &hmod->functions[i];
            return CUDA_SUCCESS;
        }
    }
    return refuse(CUDA_ERROR_NOT_FOUND, name);
}

CUresult cuModuleUnload(CUmodule hmod)
{
    ENTER(NEED_CONTEXT);
    REQUIRE(hmod && hmod->context == current_context(), INVALID_HANDLE);
    TRY(context_wait(current_context()));
    hmod->context = NULL;
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction f, unsigned int gridDimX, unsigned int gridDimY,
                        unsigned int gridDimZ, unsigned int blockDimX, unsigned int blockDimY,
                        unsigned int blockDimZ, unsigned int sharedMemBytes, CUstream hStream,
                        void **kernelParams, void **extra)
{
    ENTER(NEED_CONTEXT);
    REQUIRE(f && f->module->context == current_context(), INVALID_HANDLE);
    REQUIRE(gridDimX > 0 && gridDimX <= INT32_MAX, INVALID_VALUE);
    REQUIRE(blockDimX > 0 && blockDimX <= GPU_BLOCK_THREADS, INVALID_VALUE); /* launch bounds */
    REQUIRE(gridDimY == 1 && gridDimZ == 1 && blockDimY == 1 && blockDimZ == 1, NOT_SUPPORTED);
    REQUIRE(sharedMemBytes == 0 && !extra, NOT_SUPPORTED);
    REQUIRE(kernelParams && kernelParams[0], INVALID_VALUE);
    struct job job = {
        .run = f->kernel->run,
        .is_closed = f->kernel->run == run_gate ? gate_is_closed : NULL,
        .blocks = gridDimX,
        .block_threads = blockDimX,
    };
    memcpy(job.parameters, kernelParams[0], f->kernel->parameter_bytes);
    return stream_submit(hStream, &job);
}
