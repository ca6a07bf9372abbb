#include "report/verdict/narrow_links.h"

#include "report/pcie_link.h"

/* Both of its ends could do better. */
static bool nic_trained_low(const json_t *nic)
{
    return number_at(nic, "nic_pcie_width") <
               fmin(number_at(nic, "nic_pcie_width_max"), number_at(nic, "nic_slot_width")) ||
           number_at(nic, "nic_pcie_gt_per_s") <
               fmin(number_at(nic, "nic_pcie_gt_per_s_max"), number_at(nic, "nic_slot_gt_per_s"));
}

/* Each of these words one endpoint's link, or gives NULL where it is not of that kind. */
typedef char *link_words(const json_t *facts);

static char *describe_nic(const json_t *nic, const char *limited_by)
{
    return format_text("x%g at %g GT/s, of the card's x%g at %g GT/s, is too little for a port of "
                       "%g Gb/s%s",
                       number_at(nic, "nic_pcie_width"), number_at(nic, "nic_pcie_gt_per_s"),
                       number_at(nic, "nic_pcie_width_max"),
                       number_at(nic, "nic_pcie_gt_per_s_max"),
                       strtod(text_at(nic, "nic_rate"), nullptr), limited_by);
}

static char *low_nic(const json_t *facts)
{
    return nic_link_starves_port(facts) && nic_trained_low(facts)
               ? describe_nic(facts, ", and the slot allows more")
               : nullptr;
}

static char *nic_in_small_slot(const json_t *facts)
{
    return nic_link_starves_port(facts) && !nic_trained_low(facts) ? describe_nic(facts, "")
                                                                   : nullptr;
}

static char *narrow_device(const json_t *facts)
{
    double width = number_at(facts, "pcie_width"), widest = number_at(facts, "pcie_width_max");
    return width > 0 && width < widest ? format_text("x%g, of x%g", width, widest) : nullptr;
}

/* A board may be built so, and an idle GPU may narrow its link: neither is surely faulty. */
static const struct narrowness {
    link_words *words;
    const char *owner;
    bool fault;
} KINDS[] = {
    {low_nic, "NIC's", true},
    {nic_in_small_slot, "NIC's", false},
    {narrow_device, "device's", false},
};

static void judge_kind(struct judge *judge, const struct narrowness *kind)
{
    uint32_t *members = allocate(judge->run->endpoint_count, sizeof *members), count = 0;
    for (uint32_t i = 0; i < judge->run->endpoint_count; i++) {
        char *words = kind->words(judge->run->endpoints[i].about);
        if (words && !inventory_lacks_capacity(judge, i))
            members[count++] = i;
        free(words);
    }
    if (count) {
        char *first = run_endpoint_name(judge->run, members[0]);
        char *words = kind->words(judge->run->endpoints[members[0]].about);
        findings_add(
            &judge->findings,
            (struct finding){
                .kind = KIND_DEGRADED,
                .fault = kind->fault,
                .cause = finding_cause(SCOPE_FABRIC, members, count),
                .message = format_text("The %s PCIe link is narrow or slow at %u endpoint%s, and "
                                       "no better at their like. At %s: %s.",
                                       kind->owner, count, plural_of(count), first, words),
                .next = "Check the slots' width, speed and bifurcation in the BIOS, and that the "
                        "cards are in the slots meant for them; lspci -vv shows each link.",
            });
        free(words);
        free(first);
    }
    free(members);
}

void judge_narrow_links(struct judge *judge)
{
    for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++)
        judge_kind(judge, &KINDS[i]);
}
