/* The double of libopapi.so: the copy operator, for tensors of one dimension. */
#include <stdlib.h>

#include "tests/doubles/ascend/runtime.h"

enum { INT32 = 3, FORMAT_ND = 2, COPY_ENGINE_BYTES = 400000, ACLNN_BAD_PARAMETER = 161002 };

struct tensor {
    void *address;
    size_t bytes;
};

struct executor {
    struct tensor to, from;
};

void *aclCreateTensor(const int64_t *view, uint64_t view_count, int type, const int64_t *strides,
                      int64_t offset, int format, const int64_t *storage, uint64_t storage_count,
                      void *address)
{
    if (view_count != 1 || storage_count != 1 || *view != *storage || *strides != 1 || offset ||
        type != INT32 || format != FORMAT_ND)
        return nullptr;
    struct tensor *tensor = malloc(sizeof *tensor);
    *tensor = (struct tensor){address, *view * sizeof(int32_t)};
    return tensor;
}

int aclDestroyTensor(void *tensor)
{
    free(tensor);
    return ACL_SUCCESS;
}

int aclnnInplaceCopyGetWorkspaceSize(struct tensor *to, const struct tensor *from,
                                     uint64_t *workspace_bytes, struct executor **out)
{
    REQUIRE(to && from && to->bytes == from->bytes, ACLNN_BAD_PARAMETER, "the shapes differ");
    *workspace_bytes = 0;
    *out = malloc(sizeof **out);
    **out = (struct executor){*to, *from};
    return ACL_SUCCESS;
}

/* An executor serves once. */
int aclnnInplaceCopy(void *workspace, uint64_t workspace_bytes, struct executor *executor,
                     void *stream)
{
    (void)workspace, (void)workspace_bytes;
    struct executor copy = *executor;
    free(executor);
    return stream_copy(stream, copy.to.address, copy.from.address, copy.to.bytes,
                       copy.to.bytes > COPY_ENGINE_BYTES ? world.core_share : 1);
}
