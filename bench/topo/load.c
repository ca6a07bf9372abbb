#include "bench/topo/load.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "report/alloc.h"

enum { MAX_XML_MIB = 64 };

/* `path` is NULL for this machine. */
static hwloc_topology_t load(const char *path)
{
    hwloc_topology_t topology;
    if (hwloc_topology_init(&topology) != 0)
        return nullptr;
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_ALL);
    /* These connect to X displays and start vendors' runtimes, and add nothing that is used. */
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "gl");
    hwloc_topology_set_components(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "opencl");
    if ((!path || hwloc_topology_set_xml(topology, path) == 0) &&
        hwloc_topology_load(topology) == 0)
        return topology;
    hwloc_topology_destroy(topology);
    return nullptr;
}

/* hwloc trusts its XML: a missing attribute can crash it. So a child tries first. */
static bool loads_safely(const char *path)
{
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        close(STDERR_FILENO);
        _exit(load(path) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int status = 0;
    return child < 0 || waitpid(child, &status, 0) < 0 || status == 0;
}

/* Without carriage returns. The caller frees it. */
static char *read_xml(const char *file, char why[WHY_BYTES])
{
    FILE *in = fopen(file, "r");
    if (!in) {
        explain(why, "cannot read %s: %s", file, strerror(errno));
        return nullptr;
    }
    size_t limit = (size_t)MAX_XML_MIB << 20;
    char *text = allocate(limit + 1, 1);
    size_t bytes = fread(text, 1, limit + 1, in), kept = 0;
    bool whole = !ferror(in) || explain(why, "cannot read %s: %s", file, strerror(errno));
    fclose(in);
    if (bytes > limit)
        whole = explain(why, "%s is over %d MiB, too large for hwloc XML", file, MAX_XML_MIB);
    if (!whole) {
        free(text);
        return nullptr;
    }
    for (size_t i = 0; i < bytes; i++)
        if (text[i] != '\r')
            text[kept++] = text[i];
    text[kept] = '\0';
    return text;
}

static void explain_refusal(const char *file, const char *xml, char why[WHY_BYTES])
{
    static const char start[] = "<topology version=\"";
    bool has_version = strncmp(xml, start, strlen(start)) == 0;
    double version = has_version ? strtod(xml + strlen(start), nullptr) : 1;
    if (!strstr(xml, "</topology>"))
        explain(why, "%s is cut short: it has no </topology>; copy it again", file);
    else if (version >= 3)
        explain(why,
                "%s is in hwloc's XML format %.1f, which %s; meshbw was built with hwloc %s. Run "
                "it with a newer libhwloc, or convert the file with a newer lstopo: "
                "'lstopo -i FILE --disallowed --whole-io --of xml' (in hwloc 3, --of v2xml)",
                file, version, version == 3 ? "needs hwloc 2.10 or later" : "needs a later hwloc",
                HWLOC_VERSION);
    else
        explain(why,
                "hwloc cannot load %s, which is damaged or was edited (HWLOC_XML_VERBOSE=1 lstopo "
                "-i FILE may say where); export it again with " EXPORT_COMMAND,
                file);
}

/* hwloc's own parser, used where its libxml2 plugin is absent, takes no BOM or comment above. */
static hwloc_topology_t load_from_root(const char *file, const char *xml, char why[WHY_BYTES])
{
    int copy = memfd_create("topology", 0);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", copy);
    hwloc_topology_t topology = nullptr;
    if (copy < 0 || dprintf(copy, "<!DOCTYPE topology SYSTEM \"hwloc2.dtd\">\n%s", xml) < 0)
        explain(why, "cannot copy %s into memory: %s", file, strerror(errno));
    else if (!loads_safely(path) || !(topology = load(path)))
        explain_refusal(file, xml, why);
    if (copy >= 0)
        close(copy);
    return topology;
}

hwloc_topology_t load_topology(const char *file, char why[WHY_BYTES])
{
    hwloc_topology_t topology = nullptr;
    if (!file) {
        /* Without it hwloc leaves out Soft-RoCE's devices, which a run uses. */
        setenv("HWLOC_VIRTUAL_LINUX_OSDEV", "1", 0);
        if (!(topology = load(nullptr)))
            explain(why, "hwloc cannot describe this machine: %s", strerror(errno));
        return topology;
    }
    char *text = read_xml(file, why);
    if (!text)
        return nullptr;
    const char *root = strstr(text, "<topology");
    if (root)
        topology = load_from_root(file, root, why);
    else
        explain(why, "%s is %s; export the machine with " EXPORT_COMMAND, file,
                strstr(text, "<system") ? "NCCL's XML, not hwloc's"
                                        : "not hwloc XML: it has no <topology> in UTF-8");
    free(text);
    return topology;
}
