/*
 * A launch runs the kernel's own source, one thread after another, once
 * the ranges in its parameters have been checked and turned into pointers that the CPU can use.
 */
#include "kernels.h"

#include <stdlib.h>
#include <string.h>

#include "copy.h"
#include "cpu_ptx.h"
#include "link.h"
#include "multicast.h"

#include "kernels/gpu.cu" /* NOLINT(bugprone-suspicious-include) */

enum {
    /* Above this, a grid's strides thrash the CPU's caches, so one thread does all the work. */
    FULL_GRID_BYTES = 256 << 10,
    BLOCKS_RUN = 3, /* of any grid, as each costs real time */
    KERNEL_START_NS = 2000,
    TMA_LOAD_NS = 200, /* more than an SM's own load; as in models.py */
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
    static_assert(sizeof p <= PARAMETER_BYTES, "a job holds the parameters");                      \
    memcpy(&p, job->parameters, sizeof p)

#define RUN_GRID(kernel, bytes)                                                                    \
    running.thread_count =                                                                         \
        (bytes) > FULL_GRID_BYTES ? 1 : smaller(job->blocks, BLOCKS_RUN) * job->block_threads;     \
    for (running.thread = 0; running.thread < running.thread_count; running.thread++) {            \
        running.block = running.thread / job->block_threads;                                       \
        tma_start_block(job->shared_bytes);                                                        \
        kernel(p);                                                                                 \
    }

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

bool gate_is_closed(CUcontext context, const struct job *job)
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

typedef void copy_kernel(struct gpu_copy_parameters p);

/* Laps after the first change nothing, so they are timed and not run. */
static void copy_one_lap(const struct job *job, copy_kernel *kernel, struct gpu_copy_parameters p,
                         struct view to, struct view from)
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
        RUN_GRID(kernel, p.bytes);
        note_copied(&to_end, &from_end);
        note_copied(&to, &from);
    }
    if (link_corrupts_once(from.gpu, to.gpu) && !laps_again)
        corrupt_once(&to_end);
}

/* Starts a copy of any kind. */
#define COPY_PARAMETERS()                                                                          \
    PARAMETERS(copy);                                                                              \
    if (p.bytes == 0)                                                                              \
        return NO_WORK;                                                                            \
    if (p.start >= p.window_bytes)                                                                 \
        return (struct outcome)                                                                    \
        {                                                                                          \
            .error = CUDA_ERROR_ILLEGAL_ADDRESS                                                    \
        }

static struct outcome copy_by(enum engine engine, CUcontext context, const struct job *job)
{
    COPY_PARAMETERS();
    REACH(to, p.to, p.window_bytes, VECTOR, WRITES);
    REACH(from, p.from, p.window_bytes, VECTOR, READS);
    struct outcome outcome;
    if (link_stops(from.gpu, to.gpu, &outcome))
        return outcome;
    copy_one_lap(job, engine == ENGINE_TMA ? gpu_bulk_copy : gpu_copy, p, to, from);
    bool cached = 2 * p.window_bytes <= world.l2_bytes;
    outcome = tma_outcome();
    outcome.ns =
        transfer_ns((struct mover){context->gpu, engine, job->blocks}, &to, &from, p.bytes, cached);
    outcome.is_transfer = true;
    return outcome;
}

static struct outcome run_copy(CUcontext context, struct job *job)
{
    return copy_by(ENGINE_SM, context, job);
}

static struct outcome run_bulk_copy(CUcontext context, struct job *job)
{
    /* Threads of one block would share its barriers, which the double does not model. */
    if (job->block_threads != 1)
        return (struct outcome){.error = CUDA_ERROR_LAUNCH_FAILED};
    return copy_by(ENGINE_TMA, context, job);
}

/* Within the GPU's own memory, which it crosses once where a copy crosses it twice. */
static struct outcome one_way(enum copy_kind kind, CUcontext context, const struct job *job)
{
    COPY_PARAMETERS();
    REACH(own, kind == LOAD_ONLY ? p.from : p.to, p.window_bytes, VECTOR,
          kind == LOAD_ONLY ? READS : WRITES);
    REACH(wrong_offset, p.wrong_offset, WORD, WORD, WRITES);
    double ns = transfer_ns((struct mover){context->gpu, ENGINE_SM, job->blocks}, &own, &own,
                            p.bytes, p.window_bytes <= world.l2_bytes);
    p.from = p.to = own.data;
    p.wrong_offset = (void *)wrong_offset.data;
    p.bytes = smaller(p.bytes, p.window_bytes);
    RUN_GRID((kind == LOAD_ONLY ? gpu_load : gpu_store), p.bytes);
    if (kind == STORE_ONLY)
        note_written(&own);
    return (struct outcome){.is_transfer = true, .ns = ns / 2};
}

static struct outcome run_load(CUcontext context, struct job *job)
{
    return one_way(LOAD_ONLY, context, job);
}

static struct outcome run_store(CUcontext context, struct job *job)
{
    return one_way(STORE_ONLY, context, job);
}

/* ---- Multicast ---- */

/* Every lap counts, so the whole laps are run as one, whose additions are multiplied. */
static void add_laps(const struct job *job, struct gpu_copy_parameters p, struct view to,
                     struct view from)
{
    if (link_drops(from.gpu, to.gpu))
        return;
    p.to = to.data;
    p.from = from.data;
    uint64_t laps = p.bytes / p.window_bytes;
    p.bytes %= p.window_bytes;
    running.repeats = 1;
    RUN_GRID(gpu_multicast_add, p.window_bytes);
    p.bytes = laps ? p.window_bytes : 0;
    running.repeats = (float)laps;
    RUN_GRID(gpu_multicast_add, p.window_bytes);
    note_added(&to, from.gpu);
}

static void sum_one_lap(const struct job *job, struct gpu_copy_parameters p, struct view to,
                        const struct view *members, int count)
{
    float *sums = calloc(1, p.window_bytes);
    if (!sums)
        abort();
    struct view from = {.data = (void *)sums, .bytes = p.window_bytes, .gpu = to.gpu};
    for (const struct view *member = members; member < members + count; member++) {
        if (link_drops(member->gpu, to.gpu))
            continue;
        for (size_t i = 0; i < p.window_bytes / sizeof *sums; i++)
            sums[i] += ((const float *)member->data)[i];
        note_added(&from, member->gpu);
    }
    copy_one_lap(job, gpu_multicast_sum, p, to, from);
    free(sums);
}

static struct outcome multicast(enum copy_kind kind, CUcontext context, const struct job *job)
{
    COPY_PARAMETERS();
    bool inwards = kind == SUM_OF_TEAM;
    uintptr_t team = (uintptr_t)(inwards ? p.from : p.to);
    REACH(own, inwards ? p.to : p.from, p.window_bytes, VECTOR, inwards ? WRITES : READS);
    if (team % VECTOR)
        return (struct outcome){.error = CUDA_ERROR_MISALIGNED_ADDRESS};
    struct view members[MAX_GPUS];
    int count = team_views(team, p.window_bytes, context->gpu, inwards ? READS : WRITES, members);
    if (!count)
        return (struct outcome){.error = CUDA_ERROR_ILLEGAL_ADDRESS};

    struct outcome outcome;
    for (const struct view *member = members; member < members + count; member++) {
        if (link_stops(inwards ? member->gpu : own.gpu, inwards ? own.gpu : member->gpu, &outcome))
            return outcome;
        if (kind == COPY_TO_TEAM)
            copy_one_lap(job, gpu_multicast_store, p, *member, own);
        else if (kind == ADD_TO_TEAM)
            add_laps(job, p, *member, own);
    }
    if (inwards)
        sum_one_lap(job, p, own, members, count);
    struct mover mover = {context->gpu, ENGINE_SM, job->blocks};
    return (struct outcome){.is_transfer = true,
                            .ns = multicast_ns(mover, members, count, inwards, p.bytes)};
}

static struct outcome run_multicast_store(CUcontext context, struct job *job)
{
    return multicast(COPY_TO_TEAM, context, job);
}

static struct outcome run_multicast_add(CUcontext context, struct job *job)
{
    return multicast(ADD_TO_TEAM, context, job);
}

static struct outcome run_multicast_sum(CUcontext context, struct job *job)
{
    return multicast(SUM_OF_TEAM, context, job);
}

/* ---- Latency, filling and checking ---- */

static struct outcome chase_by(enum engine engine, CUcontext context, const struct job *job)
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
    for (running.block = 0; running.block < job->blocks; running.block++) {
        tma_start_block(job->shared_bytes);
        (engine == ENGINE_TMA ? gpu_bulk_chase : gpu_chase)(p);
    }
    outcome = tma_outcome();
    running.flipped_bits = 0;
    note_written(&wrong_offset);
    double each_ns = load_ns(context->gpu, &from, p.window_bytes <= world.l2_bytes);
    outcome.ns = KERNEL_START_NS +
                 (double)running.word_loads * (each_ns + (engine == ENGINE_TMA ? TMA_LOAD_NS : 0));
    outcome.is_transfer = true;
    return outcome;
}

static struct outcome run_chase(CUcontext context, struct job *job)
{
    return chase_by(ENGINE_SM, context, job);
}

static struct outcome run_bulk_chase(CUcontext context, struct job *job)
{
    return chase_by(ENGINE_TMA, context, job);
}

/* A fill or a check crosses the memory bus once; a local copy crosses it twice. */
static struct outcome one_pass(CUcontext context, const struct view *view)
{
    double ns =
        transfer_ns((struct mover){context->gpu, ENGINE_SM, 0}, view, view, view->bytes, false);
    end_flows_of(context->gpu);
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
    world.shared->last_fill_key[context->gpu] = p.content.key;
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

const struct kernel_code kernels[KERNEL_COUNT] = {
#define X(name, kind, since)                                                                       \
    {"gpu_" #name, sizeof(struct gpu_##kind##_parameters), run_##name, since},
#define BASIC(name, kind) X(name, kind, 0)
#define HOPPER(name, kind) X(name, kind, GPU_HOPPER)
    GPU_BASIC_KERNELS(BASIC) GPU_HOPPER_KERNELS(HOPPER)};
