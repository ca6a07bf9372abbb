/*
 * The plugin on machines that no model describes. It runs on the double, linked with the plugin's
 * own objects, so that a test can swap one driver call or edit what an endpoint has learnt.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include "transports/nvlink/lane.h"
#include "transports/nvlink/mapping.h"
#include "transports/nvlink/memory.h"

/* Last, because it defines fail() as a macro. */
#include <cmocka.h>

enum { BUFFER_BYTES = 4096 };

static struct endpoint {
    struct site site;
    void *memory;
    void *transport;
    struct context *context;
    struct buffer_pair buffers;
} a, b;

static const struct transport_ops *ops;
static struct cuda_api driver;
static struct error error;
static struct path path;

#define assert_says(words) assert_non_null(strstr(error.text, words))

/* Again after each edit of the context, to publish it. */
static void open_transport(struct endpoint *end)
{
    if (end->transport)
        ops->close(end->transport);
    struct transport_setup setup = {.device = &end->site.device, .memory = end->memory};
    end->transport = ops->open(&setup, &end->site.card, &error);
    assert_non_null(end->transport);
    assert_true(ops->attach(end->transport, &end->buffers, &(struct buffer_pair){0}, &error));
}

static void open_endpoint(struct endpoint *end, int id)
{
    struct device devices[MAX_DEVICES];
    assert_int_equal(nvlink_memory.list(devices, &error), 2);
    *end = (struct endpoint){.site = {.id = id, .device = devices[id]}};
    end->memory = nvlink_memory.open(&end->site.device, &error);
    assert_non_null(end->memory);
    end->context = (struct context *)memory_context(end->memory);
    assert_true(nvlink_memory.alloc(end->memory, BUFFER_BYTES, &end->buffers.send, &error));
    assert_true(nvlink_memory.alloc(end->memory, BUFFER_BYTES, &end->buffers.receive, &error));
    open_transport(end);
}

static int set_up(void **state)
{
    (void)state;
    ops = meshbw_plugin.transport;
    open_endpoint(&a, 0);
    open_endpoint(&b, 1);
    driver = cuda;
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    cuda = driver;
    ops->close(a.transport);
    ops->close(b.transport);
    nvlink_memory.close(a.memory);
    nvlink_memory.close(b.memory);
    return 0;
}

/* Asks both ways, which must agree. */
static enum path_answer ask(void)
{
    open_transport(&b);
    struct path reverse;
    memset(&reverse, 0, sizeof reverse);
    memset(&path, 0, sizeof path);
    enum path_answer answer = ops->path(&a.site, &b.site, SPAN_PEERS, &path, &error);
    assert_int_equal(ops->path(&b.site, &a.site, SPAN_PEERS, &reverse, &error), answer);
    assert_memory_equal(&path, &reverse, sizeof path);
    return answer;
}

static CUresult no_peer_access(int *access, CUdevice from, CUdevice to)
{
    (void)from, (void)to;
    *access = 0;
    return CUDA_SUCCESS;
}

static void paths_within_a_host(void **state)
{
    (void)state;
    assert_int_equal(ask(), PATH_FOUND);
    assert_string_equal(path.class_name, "nvlink");
    assert_int_equal(path.resource_count, 2);
    assert_string_equal(path.resources[0].name, "gpu0");
    assert_string_equal(path.resources[1].name, "gpu1");

    b.context->visible[1].nvml = nullptr;
    assert_int_equal(ask(), PATH_FOUND);
    assert_string_equal(path.class_name, "p2p");
    assert_int_equal(path.resource_count, 3);

    cuda.cuDeviceCanAccessPeer = no_peer_access;
    assert_int_equal(ask(), PATH_NONE);

    b.context->visible_count = 0;
    assert_int_equal(ask(), PATH_REFUSED);
    assert_says("the same CUDA_VISIBLE_DEVICES");

    b.context->visible[1].mig = true; /* sees no peer, and no launcher is to blame */
    assert_int_equal(ask(), PATH_NONE);
}

static void paths_between_hosts(void **state)
{
    (void)state;
    if (!HAVE_FABRIC_HANDLES)
        skip();
    b.site.host = 1;
    assert_int_equal(ask(), PATH_FOUND);
    assert_string_equal(path.class_name, "mnnvl");

    b.context->fabric_probe = CUDA_ERROR_NOT_PERMITTED;
    assert_int_equal(ask(), PATH_WITHHELD);
    assert_says("ask the scheduler for one");
    b.context->fabric_probe = CUDA_ERROR_NOT_SUPPORTED;
    assert_int_equal(ask(), PATH_WITHHELD);
    assert_says("nvidia-imex");

    b.context->domain.clique++;
    assert_int_equal(ask(), PATH_NONE);
    b.context->domain.clique--;
    b.context->domain.cluster_uuid[15]++;
    assert_int_equal(ask(), PATH_NONE);

    b.context->domain.state = DOMAIN_UNREGISTERED;
    assert_int_equal(ask(), PATH_WITHHELD);
    assert_says("fabric manager");
}

static void host_paths_of_one_host_share_a_resource(void **state)
{
    (void)state;
    struct path first = {0};
    struct path second = {0};
    assert_int_equal(ops->path(&a.site, &a.site, SPAN_HOST_TO_DEVICE, &first, &error), PATH_FOUND);
    assert_int_equal(ops->path(&b.site, &b.site, SPAN_DEVICE_TO_HOST, &second, &error), PATH_FOUND);
    assert_string_equal(first.class_name, "host");
    assert_int_equal(first.resource_count, 2);
    assert_memory_equal(&first.resources[1], &second.resources[1], sizeof(struct resource));
}

static struct flow local_flow(void)
{
    return (struct flow){
        .span = SPAN_LOCAL, .drives = true, .message_bytes = 16, .window_bytes = BUFFER_BYTES};
}

static struct route run_one_batch(struct flow flow)
{
    assert_true(ops->begin(a.transport, &flow, &error));
    assert_true(ops->post(a.transport, &flow, &(struct batch){.count = ops->max_batch}, &error));
    uint64_t ns = 0;
    enum poll_result result = POLL_IDLE;
    while (result == POLL_IDLE)
        result = ops->poll(a.transport, &flow, &ns, &error);
    assert_int_equal(result, POLL_DELIVERED);
    struct route route = {0};
    ops->end(a.transport, &flow, &route);
    return route;
}

static CUresult launch_and_wait(CUfunction kernel, unsigned grid_x, unsigned grid_y,
                                unsigned grid_z, unsigned block_x, unsigned block_y,
                                unsigned block_z, unsigned shared_bytes, CUstream stream,
                                void **parameters, void **extra)
{
    CUresult result = driver.cuLaunchKernel(kernel, grid_x, grid_y, grid_z, block_x, block_y,
                                            block_z, shared_bytes, stream, parameters, extra);
    return result == CUDA_SUCCESS ? driver.cuStreamSynchronize(stream) : result;
}

static int wide_launches;

static CUresult count_launch(CUfunction kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                             unsigned block_x, unsigned block_y, unsigned block_z,
                             unsigned shared_bytes, CUstream stream, void **parameters,
                             void **extra)
{
    wide_launches += grid_x > 1;
    return driver.cuLaunchKernel(kernel, grid_x, grid_y, grid_z, block_x, block_y, block_z,
                                 shared_bytes, stream, parameters, extra);
}

static void messages_share_a_launch_unless_they_are_to_go_apart(void **state)
{
    (void)state;
    cuda.cuLaunchKernel = count_launch;
    struct flow flow = local_flow();
    flow.engine = ENGINE_SM;
    run_one_batch(flow);
    assert_int_equal(wide_launches, 1);
    flow.apart = true;
    run_one_batch(flow);
    assert_int_equal(wide_launches, 1 + ops->max_batch);
}

static void serialised_launches_pass_the_gate_and_are_named(void **state)
{
    (void)state;
    cuda.cuLaunchKernel = launch_and_wait;
    struct route route = run_one_batch(local_flow());
    assert_non_null(strstr(route.detail, "launch cost"));

    cuda = driver;
    route = run_one_batch(local_flow());
    assert_string_equal(route.detail, "");
}

/* A write from a to b, as if they were on two hosts. */
static struct flow fabric_flow(struct peer *peer)
{
    if (!HAVE_FABRIC_HANDLES)
        skip();
    static const struct handshake nothing;
    static struct handshake offer;
    static struct handshake unused;
    struct peer other = {.site = a.site};
    *peer = (struct peer){.site = b.site};
    assert_int_equal(ops->connect(b.transport, &other, 0, &nothing, &offer, &error), CONNECT_AGAIN);
    assert_int_equal(offer.fd_count, 0);
    assert_int_equal(ops->connect(a.transport, peer, 0, &nothing, &unused, &error), CONNECT_AGAIN);
    assert_int_equal(ops->connect(a.transport, peer, 1, &offer, &unused, &error), CONNECT_DONE);
    return (struct flow){.span = SPAN_PEERS,
                         .drives = true,
                         .peer = peer,
                         .message_bytes = BUFFER_BYTES,
                         .window_bytes = BUFFER_BYTES};
}

static void fabric_handles_carry_data(void **state)
{
    (void)state;
    struct peer peer;
    struct mismatch found;
    assert_true(nvlink_memory.fill(a.memory, a.buffers.send.address, BUFFER_BYTES, 7, &error));
    run_one_batch(fabric_flow(&peer));
    assert_true(
        nvlink_memory.check(b.memory, b.buffers.receive.address, BUFFER_BYTES, 7, &found, &error));
    assert_int_equal(found.words, 0);
}

static int unmapped;

static CUresult count_unmap(CUdeviceptr address, size_t bytes)
{
    unmapped++;
    return driver.cuMemUnmap(address, bytes);
}

static CUresult never_ready(CUevent event)
{
    (void)event;
    return CUDA_ERROR_NOT_READY;
}

static void disconnect_leaves_memory_that_a_stuck_copy_uses(void **state)
{
    (void)state;
    struct peer peer;
    struct flow flow = fabric_flow(&peer);
    assert_true(ops->begin(a.transport, &flow, &error));
    assert_true(ops->post(a.transport, &flow, &(struct batch){.count = 1}, &error));
    ops->end(a.transport, &flow, &(struct route){0});

    cuda.cuMemUnmap = count_unmap;
    cuda.cuEventQuery = never_ready;
    ops->disconnect(a.transport);
    assert_int_equal(unmapped, 0);

    cuda.cuEventQuery = driver.cuEventQuery;
    while (unmapped == 0)
        ops->disconnect(a.transport);
    assert_int_equal(unmapped, 2);
}

static void transfers_outside_a_buffer_are_refused(void **state)
{
    (void)state;
    struct flow flow = local_flow();
    flow.window_bytes += 16;
    assert_false(ops->begin(a.transport, &flow, &error));

    flow = local_flow();
    assert_true(ops->begin(a.transport, &flow, &error));
    assert_false(ops->post(a.transport, &flow, &(struct batch){0, 1, 16}, &error));
    assert_false(ops->post(a.transport, &flow, &(struct batch){0, ops->max_batch + 1, 0}, &error));
    ops->end(a.transport, &flow, &(struct route){0});
}

static void too_large_a_buffer_names_the_sizes_and_the_fix(void **state)
{
    (void)state;
    struct buffer buffer;
    assert_false(nvlink_memory.alloc(a.memory, 1ULL << 40, &buffer, &error));
    assert_says("needs 1048576 MiB");
    assert_says("are free");
    assert_says("-b");
}

static CUresult busy(CUcontext *context, CUdevice device)
{
    (void)context, (void)device;
    return CUDA_ERROR_DEVICE_UNAVAILABLE;
}

static CUresult exclusive(int *value, CUdevice_attribute attribute, CUdevice device)
{
    if (attribute != CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)
        return driver.cuDeviceGetAttribute(value, attribute, device);
    *value = CU_COMPUTEMODE_EXCLUSIVE_PROCESS;
    return CUDA_SUCCESS;
}

static void a_gpu_that_another_process_holds_is_listed_and_not_opened(void **state)
{
    (void)state;
    cuda.cuDevicePrimaryCtxRetain = busy;
    cuda.cuDeviceGetAttribute = exclusive;
    struct device devices[MAX_DEVICES];
    assert_int_equal(nvlink_memory.list(devices, &error), 2);
    assert_null(nvlink_memory.open(&devices[0], &error));
    assert_says("exclusive");
}

static CUresult instance_uuid(CUuuid *uuid, CUdevice device)
{
    (void)device;
    for (int i = 0; i < 16; i++)
        uuid->bytes[i] = (char)(0x11 * i);
    return CUDA_SUCCESS;
}

static void a_mig_instance_is_named_after_its_gpu(void **state)
{
    (void)state;
    cuda.cuDeviceGetUuid = instance_uuid;
    struct device devices[MAX_DEVICES];
    assert_int_equal(nvlink_memory.list(devices, &error), 2);
    assert_string_equal(devices[1].uuid, "MIG-00112233-4455-6677-8899-aabbccddeeff");
    assert_string_equal(devices[1].name, "gpu1-00112233");
}

static void host_memory_is_not_an_endpoint(void **state)
{
    (void)state;
    struct transport_setup setup = {.device = &(struct device){.kind = MEMORY_HOST}};
    assert_null(ops->open(&setup, &(struct card){0}, &error));
    assert_int_equal(error.kind, ERROR_UNSUPPORTED);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(paths_within_a_host),
        TEST(paths_between_hosts),
        TEST(host_paths_of_one_host_share_a_resource),
        TEST(messages_share_a_launch_unless_they_are_to_go_apart),
        TEST(serialised_launches_pass_the_gate_and_are_named),
        TEST(fabric_handles_carry_data),
        TEST(disconnect_leaves_memory_that_a_stuck_copy_uses),
        TEST(transfers_outside_a_buffer_are_refused),
        TEST(too_large_a_buffer_names_the_sizes_and_the_fix),
        TEST(a_gpu_that_another_process_holds_is_listed_and_not_opened),
        TEST(a_mig_instance_is_named_after_its_gpu),
        TEST(host_memory_is_not_an_endpoint),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
