/* The command line. */
#ifndef MESHBW_OPTIONS_H
#define MESHBW_OPTIONS_H

#include "bench/catalog.h"
#include "report/criteria.h"

enum { MAX_TESTS = 256, MAX_RUNS = 64, MAX_NICS = 64, NIC_LIST_BYTES = 1024 };

enum exit_status { EXIT_PASS, EXIT_FAULT, EXIT_CANNOT_START, EXIT_INCOMPLETE };

struct test_list {
    int count;
    struct test items[MAX_TESTS];
};

struct run_list {
    int count;
    const char *paths[MAX_RUNS];
};

/* How a flow is sampled. All zero: until its median is known. */
struct repeats {
    uint64_t least_messages; /* timed */
    bool use_mean;
    bool may_outlast; /* the deadline, for as long as it delivers; not one that the user set */
};

/* What the user says of the fabric. 0 or NULL where nothing was said. */
struct layout_options {
    int sp_block;
    const char *rank_table, *ipu_topology, *gw_topology;
};

enum job_kind { JOB_MEASURE, JOB_LIST, JOB_DOCTOR, JOB_CHECK, JOB_COMPARE, JOB_REPORT, JOB_TOPO };

struct options {
    int argc;
    char **argv;
    enum job_kind job;
    bool help, version;

    struct test_list tests; /* empty for the default ones */
    const char *transport;  /* NULL for auto */
    const char *nics;
    const char *output, *resume, *like;
    const char *flows;      /* a CSV file */
    int seed;               /* 0: a new one */
    uint64_t message_bytes; /* 0: find the plateau */
    double timeout;         /* seconds; 0: from the size and the rate */
    double duration;        /* seconds; 0: no soak */
    int peers;              /* 0: a full mesh */
    int samples, loops;     /* 0: not given */
    struct rdma_settings rdma;
    struct layout_options layout;
    bool serial, sweep, sweep_sms, dry_run, share_devices, no_binding, force, use_mean;

    struct criteria_options criteria;
    struct run_list runs, baselines; /* stored ones, to read */
    struct run_list labels;          /* measuring takes the last */
    double tolerance;                /* a share; 0: the default */
    bool layouts;
    const char *matrix; /* a test's name */
    const char *format; /* NULL for text; the job checks it */
    const char *input, *check_gres;
};

bool options_parse(int argc, char **argv, struct options *out, struct error *error);
struct repeats options_repeats(const struct options *options);
/* For a job that prints text or JSON. False if --format names neither. */
bool options_want_json(const struct options *options, bool *out, char why[WHY_BYTES]);
void options_print_help(FILE *out);

#endif
