#include "report/verdict/wording.h"

#include <string.h>

#include "report/figure_text.h"

enum { MOST_NAMED = 4 };

static const struct {
    const char *name;
    const char *predicate; /* of data; NULL where figures say it */
    const char *next;      /* NULL where the scope decides it */
} KINDS[] = {
    [KIND_CORRUPT] = {"corrupt", "arrives corrupt",
                      "Keep jobs off this hardware. Read its error counters, and run again with "
                      "--duration to see whether the fault follows a device or a cable."},
    [KIND_MISCABLED] = {"miscabled", "misses its own rail, but reaches another",
                        "Compare this port's cable and address with the cabling plan."},
    [KIND_UNREACHABLE] = {"unreachable", "does not arrive", nullptr},
    [KIND_FAILED] = {"failed", "cannot be moved", nullptr},
    [KIND_UNSTABLE] = {"unstable", "does not move steadily", nullptr},
    [KIND_MISSING] = {"missing", nullptr, nullptr},
    [KIND_FALLBACK] = {"fallback", "takes a lesser path than the hardware offers",
                       "Restore the better path, or choose the lesser one with --transport."},
    [KIND_SLOW] = {"slow", nullptr, nullptr},
    [KIND_DEGRADED] = {"degraded", "has lost links",
                       "Reseat the device and its cables, reset it, and replace it if the links "
                       "stay down."},
    [KIND_IMPOSSIBLE] = {"impossible", nullptr,
                         "Trust no figure on this path yet: a cache or another path may have "
                         "served it. Run again without -b, and check the stated limit."},
    [KIND_CONGESTION] = {"congestion", nullptr, nullptr},
    [KIND_ERRORS] = {"errors", "counted errors during the run",
                     "Run again with --duration, and watch whether the counters keep rising."},
    [KIND_LEVELS] = {"levels", nullptr,
                     "Compare with meshbw topo; for a network, give --topology."},
    [KIND_FAST] = {"fast", nullptr,
                   "Check whether this is different hardware, or the only part at full speed."},
};

static const struct {
    const char *name, *next;
} SCOPES[] = {
    [SCOPE_LINK] = {"link", "Both ends do well with others, so check what lies between them: the "
                            "route, its cables and switch ports, and any filter."},
    [SCOPE_ENDPOINT] = {"endpoint",
                        "Check its link state, error counters and dmesg. Reseat or swap "
                        "its cable, and replace the device if the fault stays with it."},
    [SCOPE_HOST] = {"host", "Check what its endpoints share: the NIC or switch board and its "
                            "cables, power, cooling, firmware and BIOS settings."},
    [SCOPE_GROUP] = {"group", "Check the switch that these endpoints share, and its uplinks."},
    [SCOPE_FABRIC] = {"fabric", "Check what they all share: spine switches, routing, the fabric "
                                "manager, and common firmware and settings."},
};

static const char ON_BOARD_NEXT[] =
    "Both ends do well with others, so check what joins them in the host: the bridge, switch or "
    "baseboard. Read their error counters and dmesg.";
static const char MTU_NEXT[] = "Give the ports one MTU, let the switches between them carry it, "
                               "and run again before you replace anything.";
static const char AMBIGUOUS_NEXT[] =
    "Run again with one more host, or swap a cable or a device, to tell the causes apart.";

const char *wording_kind(enum finding_kind kind)
{
    return KINDS[kind].name;
}

const char *wording_scope(enum scope scope)
{
    return SCOPES[scope].name;
}

char *wording_pair(const struct judge *judge, struct pair pair)
{
    char *name = run_endpoint_name(judge->run, pair.src);
    char *dst = run_endpoint_name(judge->run, pair.dst);
    if (pair.src != pair.dst)
        append_text(&name, " to ", "%s", dst);
    free(dst);
    return name;
}

static char *name_hosts(const struct judge *judge, const struct cause *cause)
{
    json_t *seen = json_object();
    char *names = nullptr;
    for (uint32_t i = 0; i < cause->member_count; i++) {
        const char *host = judge->parts.hosts[judge->parts.host_of[cause->members[i]]].name;
        if (!json_object_get(seen, host) && number_name(seen, host) < MOST_NAMED)
            append_text(&names, ", ", "%s", host);
    }
    if (json_object_size(seen) > MOST_NAMED)
        append_text(&names, " and ", "%zu more hosts", json_object_size(seen) - MOST_NAMED);
    json_decref(seen);
    return names ? names : copy_text("no host");
}

char *wording_part(const struct judge *judge, const struct cause *cause)
{
    if (cause->scope == SCOPE_ENDPOINT)
        return run_endpoint_name(judge->run, cause->members[0]);
    char *hosts = name_hosts(judge, cause), *name = nullptr;
    if (cause->group)
        name = format_text("%s %s (%s)", group_kind_name(cause->group->kind), cause->group->name,
                           hosts);
    else if (cause->scope == SCOPE_HOST)
        name = format_text("host %s", hosts);
    else
        name = format_text("%u endpoints on %s", cause->member_count, hosts);
    free(hosts);
    return name;
}

char *wording_subject(const struct judge *judge, const struct cause *cause)
{
    static const char *const ways[] = {"on", "from", "to", "to and from"};
    unsigned across = cause->sides & SIDES_ACROSS;
    char *name = cause->scope == SCOPE_LINK
                     ? wording_pair(judge, (struct pair){cause->members[0], cause->members[1]})
                     : wording_part(judge, cause);
    char *subject = nullptr;
    if (cause->scope == SCOPE_LINK)
        subject = format_text("Data from %s%s", name, across == SIDES_ACROSS ? " and back" : "");
    else if (cause->partial)
        subject = format_text("On %zu of the paths %s %s, data", cause->cells,
                              across ? ways[across] : "among", name);
    else
        subject = format_text("Data %s %s",
                              across || scope_is_own(cause->scope) ? ways[across] : "among", name);
    free(name);
    return subject;
}

static void add_figures(const struct finding *finding, char **text)
{
    const json_t *first = json_array_get(finding->readings, 0);
    double measured = number_at(first, "measured"), expected = number_at(first, "expected");
    bool is_latency = !strcmp(text_at(first, "unit"), unit_name(UNIT_MICROSECONDS));
    append_text(text, " ", "%s %s %s in %s, ", is_latency ? "takes" : "moves at",
                text_figure(measured).text, text_at(first, "unit"), text_at(first, "test"));
    if (expected > 0)
        append_text(text, "", "%.1f%% ", 100 * fabs(measured / expected - 1));
    append_text(text, "", "%s %s, %s", measured < expected ? "below" : "above",
                text_figure(expected).text,
                *text_at(first, "basis") ? text_at(first, "basis") : "the figure of its like");
    for (size_t i = 1; !*text_at(first, "basis") && i < json_array_size(finding->readings); i++) {
        const json_t *bound = json_array_get(finding->readings, i);
        if (!*text_at(bound, "basis"))
            continue;
        append_text(text, ". ", "In %s it also misses %s, %s", text_at(bound, "test"),
                    text_figure(number_at(bound, "expected")).text, text_at(bound, "basis"));
        break;
    }
}

static const char *other_cause(const struct cause *cause)
{
    if (cause->scope == SCOPE_LINK)
        return "the sender from the receiver or the cable";
    if (cause->scope == SCOPE_ENDPOINT && (cause->partial || cause->cells == 1))
        return "this endpoint from the links that show it";
    return "this side from the far side or the cable between them";
}

static void add_remarks(const struct judge *judge, const struct cause *cause, char **text)
{
    int shown = 0;
    for (uint32_t i = 0; cause->scope <= SCOPE_HOST && i < cause->member_count; i++) {
        char *remarks = inventory_remarks(judge, cause->members[i]);
        char *name = run_endpoint_name(judge->run, cause->members[i]);
        if (remarks && shown++ < MOST_NAMED)
            append_text(text, ". ", "%s reports: %s", name, remarks);
        free(name);
        free(remarks);
    }
}

char *wording_message(const struct judge *judge, const struct finding *finding)
{
    if (finding->message)
        return copy_text(finding->message);
    const struct cause *cause = &finding->cause;
    char *text = finding->subject      ? copy_text(finding->subject)
                 : cause->sample_count ? wording_subject(judge, cause)
                                       : wording_part(judge, cause);
    if (KINDS[finding->kind].predicate)
        append_text(&text, " ", "%s", KINDS[finding->kind].predicate);
    else
        add_figures(finding, &text);
    if (finding->detail)
        append_text(&text, ". ", "%s", finding->detail);
    if (finding->remark && finding->kind == KIND_SLOW)
        append_text(&text, ". ", "Its cells say: %s", finding->remark);
    add_remarks(judge, cause, &text);
    if (cause->ambiguous)
        append_text(&text, ". ", "The data cannot tell %s",
                    finding->rival ? finding->rival : other_cause(cause));
    append_text(&text, "", ".");
    return text;
}

const char *wording_next(const struct judge *judge, const struct finding *finding)
{
    if (finding->next && (finding->message || !KINDS[finding->kind].next))
        return finding->next;
    if (KINDS[finding->kind].next)
        return KINDS[finding->kind].next;
    const struct cause *cause = &finding->cause;
    if (finding->remark)
        return MTU_NEXT;
    if (cause->ambiguous)
        return AMBIGUOUS_NEXT;
    if (cause->scope == SCOPE_GROUP && cause->partial)
        return SCOPES[SCOPE_LINK].next;
    bool is_on_board =
        cause->scope == SCOPE_LINK && parts_share_host(&judge->parts, cause->samples[0]);
    return is_on_board ? ON_BOARD_NEXT : SCOPES[cause->scope].next;
}
