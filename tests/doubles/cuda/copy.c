#include "copy.h"

#include <string.h>

#include "allocation.h"
#include "kernels/pattern.h"
#include "link.h"

enum { FLIPPED_OFFSET = 1000, MISPLACED_OFFSET = PAGE }; /* as in models.py */

struct copy {
    CUdeviceptr to, from;
    size_t bytes;
};

/* NULL unless the view is whole pages of device memory. */
static uint64_t *page_stamps(const struct view *view)
{
    bool whole = view->offset % PAGE == 0 && view->bytes % PAGE == 0;
    return view->stamps && whole ? view->stamps + view->offset / PAGE : nullptr;
}

static size_t stamp_bytes(const struct view *view)
{
    return view->bytes / PAGE * sizeof *view->stamps;
}

bool is_copy_of(const struct view *to, const struct view *from)
{
    const uint64_t *have = page_stamps(to), *want = page_stamps(from);
    return to->bytes == 0 || (have && want && memcmp(have, want, stamp_bytes(to)) == 0);
}

void note_written(const struct view *view)
{
    if (!view->stamps || view->bytes == 0)
        return;
    size_t first = view->offset / PAGE;
    size_t count = (view->offset + view->bytes - 1) / PAGE - first + 1;
    uint64_t stamp = new_stamps(count);
    for (size_t i = 0; i < count; i++)
        view->stamps[first + i] = stamp + i;
}

static void flip_bit(const struct view *to)
{
    if (to->bytes)
        to->data[FLIPPED_OFFSET % to->bytes] ^= 1;
}

void corrupt_once(const struct view *to)
{
    flip_bit(to);
    note_written(to);
}

void note_added(const struct view *to, int src)
{
    /* Two bits of the exponent, since 1.0 has one. A lower bit could be rounded away. */
    enum { HIGH_BYTE = 3, EXPONENT_BITS = 0x60 };
    if (fault_between(src, to->gpu) == LINK_CORRUPT || link_corrupts_once(src, to->gpu))
        to->data[FLIPPED_OFFSET % to->bytes + HIGH_BYTE] |= EXPONENT_BITS;
    note_written(to);
}

/* This process may not map a third GPU's buffer, so its bytes are made again from their key. */
static void deliver_from_wrong_peer(const struct view *to, const struct view *from)
{
    int other = (from->gpu + 1) % world.gpus;
    if (other == to->gpu && world.gpus > 2)
        other = (other + 1) % world.gpus;
    uint64_t key = world.shared->last_fill_key[other];
    for (size_t at = 0; at + sizeof key <= to->bytes; at += sizeof key) {
        uint64_t word = pattern_word(key, (from->offset + at) / sizeof key);
        memcpy(to->data + at, &word, sizeof word);
    }
}

void note_copied(const struct view *to, const struct view *from)
{
    enum link_fault fault = fault_between(from->gpu, to->gpu);
    if (fault == LINK_CORRUPT)
        flip_bit(to);
    else if (fault == LINK_MISPLACE && to->bytes >= MISPLACED_OFFSET + PAGE)
        memcpy(to->data + MISPLACED_OFFSET, from->data, PAGE);
    else if (fault == LINK_WRONG_PEER)
        deliver_from_wrong_peer(to, from);
    uint64_t *have = page_stamps(to), *want = page_stamps(from);
    if (have && want)
        memmove(have, want, stamp_bytes(to));
    else
        note_written(to);
}

/* A local copy finds its data in L2 if it repeats part of a sweep that fits there, both ends. */
static bool hits_cache(CUcontext context, const struct view *from)
{
    size_t start = from->offset, end = start + from->bytes;
    bool repeat = start >= context->swept_start && end <= context->swept_end;
    if (context->swept_end == 0 || start < context->swept_start)
        context->swept_start = start;
    if (end > context->swept_end)
        context->swept_end = end;
    return repeat && 2 * (context->swept_end - context->swept_start) <= world.l2_bytes;
}

static bool end_of_copy(CUdeviceptr address, size_t bytes, int gpu, CUmemAccess_flags access,
                        struct view *out)
{
    if (view_of(address, bytes, gpu, access, out))
        return true;
    *out = (struct view){.data = as_pointer(address), .bytes = bytes, .gpu = HOST};
    return address && is_pageable(address);
}

static bool ends_of_copy(const struct copy *copy, int gpu, struct view *to, struct view *from)
{
    return end_of_copy(copy->to, copy->bytes, gpu, CU_MEM_ACCESS_FLAGS_PROT_READWRITE, to) &&
           end_of_copy(copy->from, copy->bytes, gpu, CU_MEM_ACCESS_FLAGS_PROT_READ, from);
}

static struct outcome run_copy(CUcontext context, struct job *job)
{
    struct copy copy;
    memcpy(&copy, job->parameters, sizeof copy);
    struct view to, from;
    if (!ends_of_copy(&copy, context->gpu, &to, &from))
        return (struct outcome){.error = CUDA_ERROR_ILLEGAL_ADDRESS};
    struct outcome outcome;
    if (link_stops(from.gpu, to.gpu, &outcome))
        return outcome;
    if (!link_drops(from.gpu, to.gpu) && !is_copy_of(&to, &from)) {
        memmove(to.data, from.data, copy.bytes);
        note_copied(&to, &from);
    }
    if (link_corrupts_once(from.gpu, to.gpu))
        corrupt_once(&to);
    bool cached = from.gpu == context->gpu && to.gpu == from.gpu && !from.in_host && !to.in_host &&
                  hits_cache(context, &from);
    outcome.ns =
        transfer_ns((struct mover){context->gpu, ENGINE_CE, 0}, &to, &from, copy.bytes, cached);
    /* A few bytes to or from the host are a result or a setting, not a measurement. */
    outcome.is_transfer = copy.bytes >= PAGE || (from.gpu != HOST && to.gpu != HOST);
    return outcome;
}

CUresult cuMemcpyAsync(CUdeviceptr dst, CUdeviceptr src, size_t ByteCount, CUstream hStream)
{
    ENTER(NEED_CONTEXT);
    if (ByteCount == 0)
        return CUDA_SUCCESS;
    struct copy copy = {dst, src, ByteCount};
    struct view to, from;
    REQUIRE(ends_of_copy(&copy, current_context()->gpu, &to, &from), INVALID_VALUE);
    struct job job = {.run = run_copy};
    memcpy(job.parameters, &copy, sizeof copy);
    TRY(stream_submit(hStream, &job));
    /* The driver may make a copy with pageable memory synchronous. */
    return is_pageable(dst) || is_pageable(src) ? stream_wait(hStream) : CUDA_SUCCESS;
}
