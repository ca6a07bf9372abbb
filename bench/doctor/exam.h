/* The facts that doctor's rules read, and the problems that they find. */
#ifndef MESHBW_DOCTOR_EXAM_H
#define MESHBW_DOCTOR_EXAM_H

#include "report/json_nest.h"
#include "report/verdict/tools.h"

/* Worst first. A note alone does not fail doctor, and a run does not print it. */
enum severity { SEVERITY_STOPS, SEVERITY_SPOILS, SEVERITY_NOTE };

struct problem {
    const char *check;
    enum severity severity;
    char *cause, *fix;
    json_t *places; /* {detail: {host: {part: true}}}; a detail or a part may be empty */
    bool is_news;   /* at some place, a run has no note or finding of its own for it */
};

/* One problem at one place. Equal causes share a problem, so what varies goes in `detail`. */
struct symptom {
    enum severity severity;
    const char *cause, *fix;
    const char *host, *part, *detail; /* each may be NULL */
    bool known;                       /* a run says this itself, in a note or a finding */
};

struct exam {
    struct run *run;
    json_t *setups;    /* by endpoint, facts that a run does not store: see chart.h. May be NULL */
    bool uses_network; /* some pair goes through a NIC */
    bool before_run;   /* a run's set-up has succeeded, and it is about to measure */

    const char *check; /* that is being made */
    bool *hindered;    /* by endpoint: a problem already explains why it takes lesser paths */
    size_t problem_count;
    struct problem *problems;
    json_t *numbers;              /* of the problems, by cause */
    json_t *passed, *not_checked; /* {check: what it found}, {check: why} */
};

/* Takes `setups`. `run` may be NULL, for problems that come before there are endpoints. */
struct exam exam_new(struct run *run, json_t *setups);
void exam_free(struct exam *exam);

/* From the endpoint's `about` or its set-up: NULL, empty or 0 if neither has it. */
json_t *exam_fact(const struct exam *exam, uint32_t endpoint, const char *key);
const char *exam_text(const struct exam *exam, uint32_t endpoint, const char *key);
double exam_number(const struct exam *exam, uint32_t endpoint, const char *key);
bool exam_any(const struct exam *exam, const char *key);
/* By model, the figure that the best quarter reach, as in the verdict. The caller owns it. */
json_t *exam_usual(const struct exam *exam, const char *key);
/* The same by another fact, such as "rail". */
json_t *exam_usual_by(const struct exam *exam, const char *among, const char *key);

void exam_report(struct exam *exam, struct symptom symptom);
/* At the endpoint's host and, unless the symptom names a part, its device. */
__attribute__((format(printf, 4, 5))) void exam_report_at(struct exam *exam, uint32_t endpoint,
                                                          struct symptom symptom,
                                                          const char *detail_format, ...);
/* An error's text, which has its fix after "; " if it knows one. */
void exam_report_error(struct exam *exam, struct symptom symptom, const char *text);
/* Whether something would stop or spoil a run. */
bool exam_failed(const struct exam *exam);

/* Finds the odd ones among things that should be equal. */
struct poll {
    json_t *votes;   /* of [group, value, host, part] */
    json_t *tallies; /* {group: {value: count}} */
};

/* Starts zeroed. An empty value is no vote, and a part of a host votes once. */
void poll_add(struct poll *poll, const char *group, const char *value, const char *host,
              const char *part);
/* Reports those that differ from their group's winner, and frees the poll. False with no votes. */
bool poll_close(struct poll *poll, struct exam *exam, struct symptom symptom);

void count_one(json_t *tally, const char *key);

#endif
