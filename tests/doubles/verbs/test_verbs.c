/* The double's refusals, which a correct plugin never meets. meson.build gives the model. */
#include <errno.h>
#include <infiniband/verbs.h>

#include "tests/unit/unit.h"

enum {
    DEPTH = 4,
    BYTES = 4096,
    ALL = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
    TO_RTR = IBV_QP_STATE | IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
             IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
    TO_RTS = IBV_QP_STATE | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RETRY_CNT |
             IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT,
};
/* In the first host's GID tables. */
enum { LINK_LOCAL = 1, IPV6 = 3, IPV4_V1 = 4, IPV4 = 5, HOLE = 6 };
enum { DEAD_PORT = 2 };

static struct end {
    struct ibv_pd *pd;
    struct ibv_qp *qp;
    struct ibv_mr *mr;
    char data[BYTES];
} a, b;

/* The double lists devices last first. */
static void open_end(struct end *end, int port, unsigned access, int completions)
{
    int count = 0;
    struct ibv_device **devices = ibv_get_device_list(&count);
    if (end->mr) {
        struct ibv_context *context = end->pd->context;
        struct ibv_cq *cq = end->qp->send_cq;
        assert_int_equal(ibv_dealloc_pd(end->pd), EBUSY);
        assert_int_equal(ibv_destroy_cq(cq), EBUSY);
        assert_false(ibv_destroy_qp(end->qp) || ibv_destroy_cq(cq) || ibv_dereg_mr(end->mr) ||
                     ibv_dealloc_pd(end->pd) || ibv_close_device(context));
    }
    end->pd = ibv_alloc_pd(ibv_open_device(devices[count - 1 - port]));
    ibv_free_device_list(devices);
    struct ibv_cq *cq = ibv_create_cq(end->pd->context, completions, nullptr, nullptr, 0);
    end->qp = ibv_create_qp(end->pd, &(struct ibv_qp_init_attr){.send_cq = cq,
                                                                .recv_cq = cq,
                                                                .cap = {DEPTH, 1, 1, 1, 16},
                                                                .qp_type = IBV_QPT_RC});
    end->mr = ibv_reg_mr(end->pd, end->data, BYTES, access);
    memset(end->data, port + 1, BYTES);
    struct ibv_qp_attr init = {.qp_state = IBV_QPS_INIT, .port_num = 1, .qp_access_flags = ALL};
    assert_false(ibv_modify_qp(
        end->qp, &init, IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS));
}

static int aim(const struct end *end, int own_gid, const struct end *far, int far_gid)
{
    struct ibv_gid_entry entry;
    assert_false(ibv_query_gid_ex(far->pd->context, 1, far_gid, &entry, 0));
    struct ibv_qp_attr state = {
        .qp_state = IBV_QPS_RTR,
        .path_mtu = IBV_MTU_1024,
        .dest_qp_num = far->qp->qp_num,
        .max_rd_atomic = 1,
        .max_dest_rd_atomic = 1,
        .timeout = 8,
        .ah_attr = {.grh = {.dgid = entry.gid, .sgid_index = (uint8_t)own_gid, .hop_limit = 64},
                    .is_global = 1,
                    .port_num = 1},
    };
    int refusal = ibv_modify_qp(end->qp, &state, TO_RTR);
    state.qp_state = IBV_QPS_RTS;
    return refusal ? refusal : ibv_modify_qp(end->qp, &state, TO_RTS);
}

static void join(int far_port, int gid, unsigned far_access)
{
    open_end(&a, 0, ALL, DEPTH);
    open_end(&b, far_port, far_access, DEPTH);
    assert_false(aim(&a, gid, &b, gid) || aim(&b, gid, &a, gid));
}

static int post(enum ibv_wr_opcode opcode, unsigned flags, uint32_t bytes, uint32_t far_offset)
{
    struct ibv_send_wr *refused,
        request = {
            .sg_list = &(struct ibv_sge){(uintptr_t)a.data, bytes, a.mr->lkey},
            .num_sge = 1,
            .opcode = opcode,
            .send_flags = flags,
            .wr.rdma = {(uintptr_t)b.data + far_offset, b.mr->rkey},
        };
    return ibv_post_send(a.qp, &request, &refused);
}

/* Negative if the completion queue is in error. */
static int next_status(void)
{
    struct ibv_wc completion;
    int found;
    while ((found = ibv_poll_cq(a.qp->send_cq, 1, &completion)) == 0)
        continue;
    return found < 0 ? found : (int)completion.status;
}

static int status_of(enum ibv_wr_opcode opcode, uint32_t bytes, uint32_t far_offset)
{
    assert_false(post(opcode, IBV_SEND_SIGNALED, bytes, far_offset));
    return next_status();
}

TEST(a_queue_pair_takes_its_states_in_order_and_a_real_gid)
{
    open_end(&a, 0, ALL, DEPTH);
    open_end(&b, 1, ALL, DEPTH);
    assert_int_equal(post(IBV_WR_RDMA_WRITE, 0, 16, 0), EINVAL);
    assert_int_equal(ibv_modify_qp(a.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTS}, TO_RTS),
                     EINVAL);
    assert_int_equal(
        ibv_modify_qp(a.qp, &(struct ibv_qp_attr){.qp_state = IBV_QPS_RTR}, IBV_QP_STATE), EINVAL);
    assert_int_equal(ibv_query_gid_ex(a.pd->context, 1, HOLE, &(struct ibv_gid_entry){0}, 0),
                     ENODATA);
    assert_int_equal(aim(&a, HOLE, &b, IPV4), ENODATA);
    assert_int_equal(aim(&a, IPV6, &b, IPV4), EINVAL);
    assert_int_equal(aim(&a, IPV4, &b, IPV4), 0);
}

TEST(only_routable_gids_of_live_ports_get_an_answer)
{
    const int cases[][3] = {{1, IPV4, IBV_WC_SUCCESS},
                            {1, IPV6, IBV_WC_SUCCESS},
                            {1, LINK_LOCAL, IBV_WC_RETRY_EXC_ERR},
                            {1, IPV4_V1, IBV_WC_RETRY_EXC_ERR},
                            {DEAD_PORT, IPV4, IBV_WC_RETRY_EXC_ERR}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        join(cases[i][0], cases[i][1], ALL);
        assert_int_equal(status_of(IBV_WR_RDMA_WRITE, BYTES, 0), cases[i][2]);
        assert_int_equal(b.data[BYTES - 1] == a.data[0], cases[i][2] == IBV_WC_SUCCESS);
    }
}

TEST(keys_bounds_and_access_are_checked_and_an_error_is_sticky)
{
    join(1, IPV4, IBV_ACCESS_REMOTE_READ);
    assert_int_equal(status_of(IBV_WR_RDMA_READ, 16, BYTES - 16), IBV_WC_SUCCESS);
    assert_int_equal(a.data[15], b.data[0]);
    assert_int_equal(status_of(IBV_WR_RDMA_WRITE, 16, 0), IBV_WC_REM_ACCESS_ERR);
    assert_false(post(IBV_WR_RDMA_READ, 0, 16, 0));
    assert_int_equal(next_status(), IBV_WC_WR_FLUSH_ERR);
    join(1, IPV4, ALL);
    assert_int_equal(status_of(IBV_WR_RDMA_WRITE, 16, BYTES - 15), IBV_WC_REM_ACCESS_ERR);
    join(1, IPV4, ALL);
    assert_int_equal(status_of(IBV_WR_RDMA_WRITE, BYTES + 1, 0), IBV_WC_LOC_PROT_ERR);
    join(1, IPV4, ALL);
    b.mr->rkey = b.mr->lkey;
    assert_int_equal(status_of(IBV_WR_RDMA_WRITE, 16, 0), IBV_WC_REM_ACCESS_ERR);
}

TEST(queues_overflow)
{
    join(1, IPV4, ALL);
    assert_int_equal(post(IBV_WR_RDMA_WRITE, IBV_SEND_INLINE, 17, 0), ENOMEM);
    for (int i = 0; i < DEPTH; i++)
        assert_false(post(IBV_WR_RDMA_WRITE, i == 1 ? IBV_SEND_SIGNALED : 0, 16, 0));
    assert_int_equal(post(IBV_WR_RDMA_WRITE, 0, 16, 0), ENOMEM);
    assert_int_equal(next_status(), IBV_WC_SUCCESS);
    assert_false(post(IBV_WR_RDMA_WRITE, 0, 16, 0) || post(IBV_WR_RDMA_WRITE, 0, 16, 0));
    assert_int_equal(post(IBV_WR_RDMA_WRITE, 0, 16, 0), ENOMEM);

    open_end(&a, 0, ALL, 1);
    open_end(&b, DEAD_PORT, ALL, 1);
    assert_false(aim(&a, IPV4, &b, IPV4));
    assert_false(post(IBV_WR_RDMA_WRITE, 0, 16, 0) || post(IBV_WR_RDMA_WRITE, 0, 16, 0));
    assert_true(next_status() < 0);
}

TEST(memory_that_cannot_be_locked_is_refused)
{
    static char large[64 << 10];
    join(1, IPV4, ALL);
    assert_true(!ibv_reg_mr(a.pd, large, sizeof large, ALL) && errno == ENOMEM);
    assert_true(!ibv_reg_mr(a.pd, nullptr, 16, ALL) && errno == EFAULT);
    assert_true(!ibv_reg_mr(a.pd, large, 16, IBV_ACCESS_REMOTE_WRITE) && errno == EINVAL);
    assert_true(!ibv_reg_dmabuf_mr(a.pd, 0, 16, 0, -1, ALL) && errno == EBADF);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_queue_pair_takes_its_states_in_order_and_a_real_gid),
        cmocka_unit_test(only_routable_gids_of_live_ports_get_an_answer),
        cmocka_unit_test(keys_bounds_and_access_are_checked_and_an_error_is_sticky),
        cmocka_unit_test(queues_overflow),
        cmocka_unit_test(memory_that_cannot_be_locked_is_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
