#include "tests/doubles/poplar/gateway.hpp"

#include <atomic>
#include <csignal>
#include <linux/futex.h>
#include <sys/syscall.h>

#include "tests/doubles/description.h"
#include "tests/doubles/poplar/pod.hpp"

namespace
{

constexpr unsigned MOST_RACKS = 16;
constexpr long NAP_NANOSECONDS = 50000000;

struct Barrier {
    std::atomic<uint32_t> passed;
    struct {
        std::atomic<int> process;
        std::atomic<uint32_t> awaited; /* the value of `passed` that it waits for */
        std::atomic<uint64_t> point;
    } racks[MOST_RACKS];
};

Barrier &barrier()
{
    static auto *shared = static_cast<Barrier *>(map_shared("barrier", sizeof(Barrier)));
    return *shared;
}

/* Two sets in turn, so that a rack that is ahead does not overwrite what another still reads. */
char *slot_in(unsigned turn, unsigned replica, size_t bytes)
{
    static std::map<size_t, char *> by_size;
    size_t replicas = pod().size * pod().racks;
    char *&slots = by_size[bytes];
    if (!slots)
        slots = static_cast<char *>(
            map_shared(("slots" + std::to_string(bytes)).c_str(), 2 * replicas * bytes));
    return slots + (turn % 2 * replicas + replica) * bytes;
}

} // namespace

void gateway_join()
{
    barrier().racks[pod().rack].awaited = 0;
    barrier().racks[pod().rack].process = getpid();
}

void *gateway_slot(unsigned replica, size_t bytes)
{
    return slot_in(barrier().passed + 1, replica, bytes);
}

const void *gateway_delivery(unsigned replica, size_t bytes)
{
    return slot_in(barrier().passed, replica, bytes);
}

bool gateway_meet(uint64_t point, double seconds)
{
    Barrier &shared = barrier();
    const uint32_t before = shared.passed;
    shared.racks[pod().rack].point = point;
    shared.racks[pod().rack].awaited = before + 1;
    /* Naps are counted, so that a suspended test does not time out. */
    for (double waited = 0; shared.passed == before; waited += NAP_NANOSECONDS * 1e-9) {
        bool all_here = true, all_alive = true;
        for (unsigned rack = 0; rack < pod().racks; rack++) {
            all_here &=
                shared.racks[rack].awaited == before + 1 && shared.racks[rack].point == point;
            all_alive &= kill(shared.racks[rack].process, 0) == 0;
        }
        uint32_t expected = before;
        const timespec nap = {0, NAP_NANOSECONDS};
        if (all_here && shared.passed.compare_exchange_strong(expected, before + 1)) {
            syscall(SYS_futex, &shared.passed, FUTEX_WAKE, INT_MAX);
        } else if (all_alive && waited < seconds) {
            syscall(SYS_futex, &shared.passed, FUTEX_WAIT, before, &nap);
        } else {
            shared.racks[pod().rack].awaited = 0;
            return shared.passed != before;
        }
    }
    return true;
}
