/*
 * Counts the verdict's misses and false alarms on made-up runs, and times it on large ones. Prints
 * "name,value,unit" lines for scripts/benchmark. With -v it also lists each wrong verdict.
 */
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#include "report/verdict.h"
#include "report/verdict/tools.h"
#include "tests/unit/report/made_up.h"

enum { TRIALS = 200 };

static bool verbose;

enum part { SENDER, RECEIVER, LINK, HOST, PART_COUNT };

/* Plants a fault on hosts that no other has taken, and returns the finding that should name it. */
static char *plant(struct made_up *cluster, struct plant *out, enum part part, double factor,
                   bool *taken, uint64_t *state)
{
    uint32_t size = cluster->per_host, hosts[2], ids[2];
    for (int end = 0; end < (part == LINK ? 2 : 1); end++) {
        do
            hosts[end] = (uint32_t)(made_up_random(state) * cluster->endpoints) / size;
        while (taken[hosts[end]]);
        taken[hosts[end]] = true;
        ids[end] = hosts[end] * size + (uint32_t)(made_up_random(state) * size);
    }
    struct range host = {hosts[0] * size, hosts[0] * size + size - 1};
    *out = (struct plant){ONLY(ids[0]), ANY, factor, .both_ways = part == HOST};
    if (part == RECEIVER)
        *out = (struct plant){ANY, ONLY(ids[0]), factor};
    if (part == LINK) {
        out->dst = ONLY(ids[1]);
        return format_text("slow link tx %u,%u", ids[0], ids[1]);
    }
    if (part == HOST && size > 1) {
        out->src = host;
        return format_text("slow host both %u-%u", host.first, host.last);
    }
    return format_text("slow endpoint %s %u",
                       part == HOST     ? "both"
                       : part == SENDER ? "tx"
                                        : "rx",
                       ids[0]);
}

static bool is_judged_rightly(struct made_up cluster, int faults, double factor)
{
    uint64_t state = ~cluster.seed;
    bool *taken = allocate(cluster.endpoints, sizeof *taken);
    char *lines[2] = {0};
    for (int i = 0; i < faults; i++) {
        enum part part = (enum part)(made_up_random(&state) * PART_COUNT);
        /* A random pair is seldom listed, and a lost NVLink slows an endpoint. */
        if (part == LINK && (cluster.partners || factor > 0.9))
            part = SENDER;
        lines[i] = plant(&cluster, &cluster.plants[i], part, factor, taken, &state);
    }
    int first = faults == 2 && strverscmp(lines[1], lines[0]) < 0;
    char *expected = nullptr;
    append_text(&expected, "", "%s", faults ? lines[first] : "");
    if (faults == 2)
        append_text(&expected, "; ", "%s", lines[!first]);
    struct run *run = made_up_run(&cluster);
    const char *found = made_up_findings(run, "fault");
    bool right = !strcmp(found, expected);
    if (!right && verbose)
        fprintf(stderr, "seed %d: '%s', not '%s'\n", (int)cluster.seed, found, expected);
    run_free(run);
    free(expected);
    free(lines[0]);
    free(lines[1]);
    free(taken);
    return right;
}

/* The trials take turns: real links and the double's, one test and three, quiet and busy cores. */
static void count_wrong(const char *name, struct made_up cluster, int faults, double factor)
{
    int wrong = 0;
    for (int trial = 0; trial < TRIALS; trial++, cluster.seed++) {
        cluster.product = trial & 1;
        cluster.write_only = trial & 2;

        cluster.hiccups = trial & 4 ? 0.03 : 0;
        cluster.path = trial & 4 && cluster.per_host == 1 ? "tcp" : nullptr;
        wrong += !is_judged_rightly(cluster, faults, factor);
    }
    printf("%s; %u%s,%g,%%\n", name, cluster.endpoints, cluster.partners ? " listed" : "",
           100.0 * wrong / TRIALS);
    fflush(stdout);
}

static double peak_bytes(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return 1024.0 * (double)usage.ru_maxrss;
}

static void time_mesh(uint32_t endpoints, bool with_memory)
{
    struct run *run =
        made_up_run(&(struct made_up){endpoints, 8, .write_only = true,
                                      .plants = {{ONLY(5), ANY, 0.5}, {ONLY(9), ONLY(99), 0.5}}});
    double before = peak_bytes();
    clock_t start = clock();
    verdict_judge(run);
    printf("time; %u endpoints,%g,s\n", endpoints, (double)(clock() - start) / CLOCKS_PER_SEC);
    if (with_memory)
        printf("memory a cell; %u endpoints,%g,B\n", endpoints,
               (peak_bytes() - before) / endpoints / endpoints);
    run_free(run);
}

int main(int count, char **arguments)
{
    verbose = count > 1 && !strcmp(arguments[count - 1], "-v");
    uint64_t seed = count > 1 ? strtoull(arguments[1], nullptr, 10) : 0;
    const struct made_up clusters[] = {{4, 1, 0, .seed = seed},
                                       {8, 1, 0, .seed = seed},
                                       {72, 4, 0, .seed = seed},
                                       {1024, 8, 8, .seed = seed}};
    for (size_t i = 0; i < sizeof clusters / sizeof *clusters; i++) {
        count_wrong("false alarms", clusters[i], 0, 1);
        count_wrong("half rate missed", clusters[i], 1, 0.5);
        count_wrong("two faults missed", clusters[i], 2, 0.5);
        count_wrong("5% slow missed", clusters[i], 1, 0.95);
    }
    time_mesh(1024, false);
    time_mesh(4096, true);
    return 0;
}
