#include "tests/doubles/poplar/pod.hpp"

#include <algorithm>
#include <filesystem>

#include <poplar/double.hpp>

#include "tests/doubles/description.h"

namespace
{

constexpr unsigned MACHINE = 4;

Pod read_pod()
{
    Pod made;
    FILE *file = open_description("poplar", &made.rack);
    if (!file)
        return made;
    made.size = number(file);
    made.racks = number(file);
    made.torus = number(file);
    made.switched = number(file);
    made.gigahertz = number(file);
    made.sync = number(file);
    made.host_rate = number(file);
    made.local_rate = number(file);
    made.program_bytes = number(file);
    made.reach = number(file);
    made.busy = number(file) == made.rack;
    char call[WORD_BYTES];
    read_word(file, call);
    made.throwing = call;
    read_word(file, call);
    made.quirk = call;
    for (int left = number(file); left > 0; left--) {
        unsigned from = number(file), to = number(file);
        made.links[{from, to}] = {number(file), number(file), Damage(number(file))};
    }
    fclose(file);
    return made;
}

/* One place nearer, the shorter way if there are two; forwards in a tie. */
unsigned towards(unsigned from, unsigned to, unsigned length, bool is_ring)
{
    bool forwards = is_ring ? 2 * ((to + length - from) % length) <= length : to > from;
    return (from + (forwards ? 1 : length - 1)) % length;
}

/* To the rack, then along the rail, then over the rung. */
std::vector<const Link *> route(const Pod &pod, unsigned at, unsigned dst)
{
    std::vector<const Link *> links;
    while (at != dst) {
        unsigned rack = at / pod.size, place = at % pod.size, next = dst;
        if (rack != dst / pod.size) {
            rack = pod.switched ? dst / pod.size : towards(rack, dst / pod.size, pod.racks, true);
            next = rack * pod.size + place;
            links.push_back(&pod.links.at({at - place % MACHINE, next - place % MACHINE}));
        } else {
            bool is_ring = pod.torus && pod.size > MACHINE;
            if (at / 2 != dst / 2)
                next = at - place + place % 2 +
                       2 * towards(place / 2, dst % pod.size / 2, pod.size / 2, is_ring);
            links.push_back(&pod.links.at({at, next}));
        }
        at = next;
    }
    return links;
}

} // namespace

const Pod &pod()
{
    static const Pod the_pod = read_pod();
    return the_pod;
}

void Pod::may_throw(const char *call) const
{
    bool is_first = throwing == std::string(call) + "-once" &&
                    std::filesystem::create_directory(std::string(world_folder()) + "/thrown");
    if (throwing == call || is_first)
        throw poplar::poplar_error(std::string("a planted failure of ") + call);
}

bool Pod::reaches(unsigned src, unsigned dst) const
{
    return route(*this, src % size / 2 * 2, dst % size / 2 * 2).size() <= reach;
}

void Pod::carry(std::vector<Transfer> &transfers) const
{
    std::vector<std::vector<const Link *>> routes;
    std::map<const Link *, double> load;
    for (const Transfer &transfer : transfers) {
        routes.push_back(route(*this, transfer.src, transfer.dst));
        for (const Link *link : routes.back())
            load[link] += transfer.bytes;
    }
    for (size_t i = 0; i < transfers.size(); i++) {
        Transfer &transfer = transfers[i];
        double flight = 0, longest = routes[i].empty() ? transfer.bytes / local_rate : 0;
        for (const Link *link : routes[i]) {
            flight += quirk == "flat-latency" ? 0 : link->latency;
            longest = std::max(longest, load[link] / link->rate);
            transfer.damage = std::max(transfer.damage, link->damage);
        }
        if (quirk == "copies-in-turn" && transfers.size() == 2)
            longest *= 2;
        if (quirk == "early-clock" && transfer.src / size != transfer.dst / size)
            longest /= 2;
        transfer.nanoseconds = sync + flight + longest;
    }
}
