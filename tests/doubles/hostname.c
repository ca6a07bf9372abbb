/* Preloaded, so that each modelled host has its own name without any privilege. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *name)
{
    const char *host = getenv("MESHBW_DOUBLE_HOST");
    int result = (int)syscall(SYS_uname, name);
    if (result == 0 && host)
        snprintf(name->nodename, sizeof name->nodename, "node%s", host);
    return result;
}

int gethostname(char *name, size_t len)
{
    struct utsname system;
    if (uname(&system) != 0)
        return -1;
    if ((size_t)snprintf(name, len, "%s", system.nodename) >= len) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return 0;
}
