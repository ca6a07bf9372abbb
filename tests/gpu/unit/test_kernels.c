/* The copy kernels' own source, on the CPU, against memcpy; and their launch shapes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include "tests/doubles/cuda/cpu_ptx.h"
#include "transports/nvlink/shape.h"

#include "kernels/gpu.cu" /* NOLINT(bugprone-suspicious-include) */

#include <cmocka.h>

enum { VECTOR = 16, MOST_VECTORS = 150, MARGIN = 4 * VECTOR, STAGE_BYTES = 3 * VECTOR };
enum { BUFFER_BYTES = MOST_VECTORS * VECTOR + 2 * MARGIN };

/* A data-centre GPU, and one with fewer threads and less shared memory on each SM. */
static const struct gpu_limits H100 = {132, 2048, 1024, 228 << 10, 227 << 10, 1 << 10};
static const struct gpu_limits SMALLER = {170, 1536, 1024, 100 << 10, 99 << 10, 1 << 10};

typedef void copy_kernel(struct gpu_copy_parameters p);

static void assert_exact(copy_kernel *kernel, unsigned threads, struct gpu_copy_parameters p)
{
    static alignas(VECTOR) unsigned char from[BUFFER_BYTES], to[BUFFER_BYTES];
    static unsigned char expected[BUFFER_BYTES];
    for (size_t i = 0; i < BUFFER_BYTES; i++)
        from[i] = (unsigned char)(1 + i % 251);
    memset(to, 0, sizeof to);
    memset(expected, 0, sizeof expected);
    /* The two ends are aligned alike only to 16 bytes. */
    size_t skew = p.window_bytes % MARGIN;
    for (size_t done = 0; done < p.bytes; done += VECTOR) {
        size_t at = (p.start + done) % p.window_bytes;
        memcpy(expected + MARGIN + at, from + skew + at, VECTOR);
    }
    p.to = to + MARGIN;
    p.from = from + skew;
    running.thread_count = threads;
    for (running.thread = 0; running.thread < threads; running.thread++) {
        tma_start_block(GPU_RING_BYTES(p.stage_bytes));
        kernel(p);
    }
    struct outcome outcome = tma_outcome();
    assert_false(outcome.blocked);
    assert_int_equal(outcome.error, CUDA_SUCCESS);
    assert_memory_equal(to, expected, sizeof to);
}

/* With these small grids and stages, the longest window takes a ring round six times. */
static void every_size_and_offset_is_copied_exactly(void **state)
{
    (void)state;
    copy_kernel *const kernels[] = {gpu_copy, gpu_bulk_copy, gpu_multicast_store,
                                    gpu_multicast_sum};
    for (uint64_t window = VECTOR; window <= (uint64_t)MOST_VECTORS * VECTOR; window += VECTOR)
        for (uint64_t start = 0; start < window; start += VECTOR) {
            const uint64_t lengths[] = {VECTOR, window - start, window, 2 * window + start};
            unsigned turn = start / VECTOR + window / VECTOR;
            for (int i = 0; i < 4; i++)
                for (int k = 0; k < 4; k++)
                    assert_exact(kernels[k], 1 + (turn + i) % 5,
                                 (struct gpu_copy_parameters){.window_bytes = window,
                                                              .start = start,
                                                              .bytes = lengths[i],
                                                              .stage_bytes = STAGE_BYTES});
        }
}

static void two_rings_fit_an_sm_and_nearly_fill_it(void **state)
{
    (void)state;
    const struct gpu_limits *const gpus[] = {&H100, &SMALLER};
    for (int i = 0; i < 2; i++) {
        struct shape shape = shape_alone(gpus[i], KERNEL_bulk_copy);
        assert_int_equal(shape.blocks, gpus[i]->sm_count);
        assert_int_equal(shape.threads, 1);
        assert_int_equal(shape.stage_bytes % VECTOR, 0);
        assert_in_range(2 * (shape.shared_bytes + 1024), gpus[i]->sm_shared_bytes * 9 / 10,
                        gpus[i]->sm_shared_bytes);
    }
}

static void shapes_follow_the_gpu_the_flows_and_the_window(void **state)
{
    (void)state;
    const uint64_t large = 1 << 29;
    assert_int_equal(shape_alone(&H100, KERNEL_fill).blocks, 4 * 132);
    assert_int_equal(shape_alone(&SMALLER, KERNEL_fill).blocks, 3 * 170);
    assert_int_equal(shape_of_copy(&H100, KERNEL_copy, 2, 0, large).blocks, 132);
    assert_int_equal(shape_of_copy(&H100, KERNEL_copy, 71, 0, large).blocks, 3);
    assert_int_equal(shape_of_copy(&H100, KERNEL_copy, 300, 0, large).blocks, 1);
    assert_int_equal(shape_of_copy(&H100, KERNEL_copy, 1, 20, large).blocks, 20);
    assert_int_equal(shape_of_copy(&H100, KERNEL_bulk_copy, 1, 0, 132 << 12).stage_bytes, 4096);
    assert_int_equal(shape_of_copy(&H100, KERNEL_bulk_copy, 1, 0, 16).stage_bytes, 2048);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_size_and_offset_is_copied_exactly),
        cmocka_unit_test(two_rings_fit_an_sm_and_nearly_fill_it),
        cmocka_unit_test(shapes_follow_the_gpu_the_flows_and_the_window),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
