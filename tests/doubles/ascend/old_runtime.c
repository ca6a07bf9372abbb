/* A libascendcl.so from before CANN 8.5: it ends where aclrtGetDeviceInfo would come. */
#include <stdint.h>

int aclInit(const char *configuration)
{
    (void)configuration;
    return 0;
}

const char *aclGetRecentErrMsg(void)
{
    return "";
}

const char *aclrtGetSocName(void)
{
    return "Ascend910B3";
}

int aclrtGetDeviceCount(uint32_t *count)
{
    *count = 1;
    return 0;
}
