/* The modelled Pod, as model.py describes it. IPUs are numbered through the racks. */
#ifndef MESHBW_DOUBLE_POPLAR_POD_HPP
#define MESHBW_DOUBLE_POPLAR_POD_HPP

#include <map>
#include <string>
#include <utility>
#include <vector>

constexpr unsigned TILES = 1472, TILE_BYTES = 624 << 10;

enum Damage { DAMAGE_NONE, DAMAGE_CORRUPT, DAMAGE_CUT, DAMAGE_HANG };

/* Rates are bytes a nanosecond, and times nanoseconds. */
struct Link {
    double rate, latency;
    Damage damage;
};

struct Transfer {
    unsigned src, dst;
    size_t bytes;
    double nanoseconds = 0;
    Damage damage = DAMAGE_NONE;
};

struct Pod {
    int rack = -1; /* of this process; -1 outside the runner */
    unsigned size = 0, racks = 0;
    bool torus = false, switched = false;
    double gigahertz = 0, sync = 0, host_rate = 0, local_rate = 0;
    size_t program_bytes = 0; /* of code on every tile */
    unsigned reach = 0;
    bool busy = false;
    std::string throwing; /* the call that fails */
    std::string quirk;
    /* One way each. A GW-Link is listed under the first IPU of each machine. */
    std::map<std::pair<unsigned, unsigned>, Link> links;

    bool reaches(unsigned src, unsigned dst) const;
    /* Times transfers that start together and share their links. */
    void carry(std::vector<Transfer> &transfers) const;
    /* Throws if this is the call that is planted to. */
    void may_throw(const char *call) const;
};

const Pod &pod();

#endif
