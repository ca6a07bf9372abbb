#include "bench/doctor/versions.h"

static const double SURVEY_TIMEOUT = 30; /* seconds */

/* The fleet keeps no survey of another version, so the ranks are asked again. */
void versions_examine(struct fleet *fleet, struct exam *exam)
{
    int rank_count = control_rank_count(fleet->control);
    bool all_surveyed = true;
    for (int rank = 0; rank < rank_count; rank++)
        all_surveyed &= fleet->surveys[rank] != nullptr;
    if (all_surveyed || !fleet->transport_count || fleet_is_broken(fleet))
        return;

    struct command command = {
        .envelope.kind = COMMAND_SURVEY, .timeout = SURVEY_TIMEOUT, .survey.without_devices = true};
    command.envelope.bytes = BYTES_THROUGH(&command, survey);
    for (; command.envelope.rank < rank_count; command.envelope.rank++)
        control_send(fleet->control, &command);
    struct poll poll = {0};
    for (const struct reply *reply; (reply = fleet_receive(fleet));) {
        if (reply->failed)
            continue;
        /* Every version starts its survey with these two, and may differ in the rest. */
        const struct survey *survey = &reply->survey;
        char version[sizeof survey->version], host[sizeof survey->host.name];
        snprintf(version, sizeof version, "%.*s", (int)sizeof version - 1, survey->version);
        snprintf(host, sizeof host, "%.*s", (int)sizeof host - 1, survey->host.name);
        poll_add(&poll, "", version, host, "");
    }
    exam->check = "versions";
    poll_close(&poll, exam,
               (struct symptom){SEVERITY_STOPS, "ranks run different versions of meshbw",
                                .fix = "install the same one on every host"});
}
