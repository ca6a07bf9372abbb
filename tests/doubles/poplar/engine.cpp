/* Running programs: the bytes really move, and each IPU's clock follows the model. */
#include <algorithm>
#include <cmath>
#include <cstring>
#include <unistd.h>

#include <poplar/double.hpp>

#include "tests/doubles/poplar/gateway.hpp"
#include "tests/doubles/poplar/pod.hpp"

namespace poplar
{

using program::Program;
constexpr size_t WORD = sizeof(uint32_t);

/* After a failure the device is good for nothing until another process attaches it. */
static bool is_poisoned;
static void *loaded_engine;

struct Engine::State {
    Executable executable;
    double timeout;
    unsigned first_replica, local_replicas;
    std::vector<std::vector<uint32_t>> memory; /* by variable; local replicas follow each other */
    std::map<std::string, void *> streams;
    std::vector<double> clocks; /* nanoseconds, by local IPU */
    std::map<const Program *, std::vector<Transfer>> plans;
    double drained = 0; /* when the host has all that was streamed to it */

    bool is_replicated() const
    {
        return executable.graph.replicas > 1;
    }

    uint32_t *at(const Region &region, unsigned replica = 0)
    {
        size_t elements = executable.graph.variables[region.variable].elements;
        memory[region.variable].resize(elements * local_replicas);
        return memory[region.variable].data() + replica * elements + region.begin;
    }

    unsigned ipu_of(const Region &region, unsigned replica = 0) const
    {
        return replica + executable.graph.variables[region.variable].ipu;
    }

    void require_loaded() const
    {
        if (loaded_engine != this)
            throw poplar_error("The engine is not loaded");
        if (is_poisoned)
            throw poplar_error("The device needs a reset");
    }

    [[noreturn]] static void time_out()
    {
        is_poisoned = true;
        throw poplar_error(pod().quirk == "link-error" ? "A link is down" : "Host sync timed out");
    }

    void align_clocks()
    {
        std::fill(clocks.begin(), clocks.end(), *std::max_element(clocks.begin(), clocks.end()));
    }

    /* A cut link times out at once, to spare the tests the wait. */
    const std::vector<Transfer> &plan(const Program &copy)
    {
        std::vector<Transfer> &transfers = plans[&copy];
        if (transfers.empty()) {
            unsigned base = pod().rack * pod().size;
            for (size_t i = 0; !copy.replica_map && i < copy.src.regions.size(); i++) {
                const Region &from = copy.src.regions[i];
                transfers.push_back({base + ipu_of(from), base + ipu_of(copy.dst.regions[i]),
                                     (from.end - from.begin) * WORD});
            }
            if (copy.replica_map)
                for (auto [src, dst] : *copy.replica_map)
                    transfers.push_back({src, dst, copy.src.numElements() * WORD});
            pod().carry(transfers);
        }
        for (const Transfer &transfer : transfers) {
            while (transfer.damage == DAMAGE_HANG)
                pause();
            if (transfer.damage == DAMAGE_CUT)
                time_out();
        }
        return transfers;
    }

    void deliver(const Transfer &transfer, const void *from, uint32_t *to, double start)
    {
        memmove(to, from, transfer.bytes);
        to[transfer.bytes / WORD / 2] ^= transfer.damage == DAMAGE_CORRUPT;
        double &clock = clocks[transfer.dst % pod().size];
        clock = std::max(clock, start + transfer.nanoseconds);
    }

    void copy(const Program &program)
    {
        const std::vector<Transfer> &transfers = plan(program);
        align_clocks();
        double start = clocks[0];
        for (unsigned replica = 0; replica < local_replicas; replica++)
            for (size_t i = 0; i < transfers.size(); i++)
                deliver(transfers[i], at(program.src.regions[i], replica),
                        at(program.dst.regions[i], replica), start);
        /* The quirk: an IPU waits for a copy only if it has a part in it. */
        for (size_t i = 0; pod().quirk == "own-clock" && i < transfers.size(); i++)
            for (unsigned ipu = 0; ipu < clocks.size(); ipu++)
                clocks[ipu] = std::max(clocks[ipu], start + (ipu == transfers[i].src % pod().size
                                                                 ? transfers[i].nanoseconds
                                                                 : pod().sync));
    }

    void copy_across(const Program &program)
    {
        const std::vector<Transfer> &transfers = plan(program);
        size_t bytes = transfers[0].bytes;
        uint64_t point = bytes;
        for (const Transfer &transfer : transfers)
            point = point * 1000003 + transfer.dst;
        for (unsigned replica = 0; replica < local_replicas; replica++)
            memcpy(gateway_slot(first_replica + replica, bytes),
                   at(program.src.regions[0], replica), bytes);
        if (!gateway_meet(point, timeout))
            time_out();
        align_clocks();
        double start = clocks[0];
        for (const Transfer &transfer : transfers)
            if (transfer.dst - first_replica < local_replicas)
                deliver(transfer, gateway_delivery(transfer.src, bytes),
                        at(program.dst.regions[0], transfer.dst - first_replica), start);
    }

    /* Tiles reach a buffer, and the host link is behind it. The host serves streams in order. */
    void stream(const Program &program)
    {
        bool is_in = program.kind == Program::STREAM_IN;
        const Region &region = (is_in ? program.dst : program.src).regions[0];
        size_t bytes = (region.end - region.begin) * WORD;
        void *host = streams[program.stream];
        if (!host)
            throw poplar_error("Stream " + program.stream + " is not connected");
        memcpy(is_in ? at(region) : host, is_in ? host : at(region), bytes);
        double &clock = clocks[ipu_of(region)];
        drained = std::max(clock, drained) + bytes / pod().host_rate;
        clock = (is_in && !executable.prefetches ? drained : clock) + pod().sync;
    }

    /* Programs here only copy, so a second pass would leave the same data. */
    void repeat(const Program &program)
    {
        align_clocks();
        double start = clocks[0];
        execute(program.parts[0]);
        double pass = *std::max_element(clocks.begin(), clocks.end()) - start;
        for (double &clock : clocks)
            clock += pod().quirk == "drops-repeats" ? 0 : (program.times - 1) * pass;
    }

    void count(const Program &program)
    {
        if (program.sync != SyncType::INTERNAL)
            align_clocks();
        std::vector<double> starts = clocks;
        for (const Program &part : program.parts)
            execute(part);
        if (program.sync != SyncType::INTERNAL && pod().quirk != "own-clock")
            align_clocks();
        for (unsigned replica = 0; replica < local_replicas; replica++) {
            unsigned ipu = ipu_of(program.dst.regions[0], replica);
            uint64_t cycles = std::llround((clocks[ipu] - starts[ipu]) * pod().gigahertz);
            memcpy(at(program.dst.regions[0], replica), &cycles, sizeof cycles);
        }
    }

    void execute(const Program &program)
    {
        switch (program.kind) {
        case Program::SEQUENCE:
            for (const Program &part : program.parts)
                execute(part);
            return;
        case Program::REPEAT:
            return repeat(program);
        case Program::SYNC:
            return program.sync == SyncType::INTERNAL ? void() : align_clocks();
        case Program::COPY:
            return copy(program);
        case Program::CROSS_COPY:
            return copy_across(program);
        case Program::COUNT:
            return count(program);
        default:
            return stream(program);
        }
    }

    /* The host's buffer holds every local replica's part. */
    uint32_t *find(const std::map<std::string, Tensor> &handles, const std::string &handle,
                   size_t bytes)
    {
        require_loaded();
        auto found = handles.find(handle);
        if (found == handles.end())
            throw poplar_error("No such handle: " + handle);
        if (bytes != found->second.numElements() * WORD * local_replicas)
            throw poplar_error("The buffer's size does not match " + handle);
        return at(found->second.regions[0]);
    }
};

static double option_or(const OptionFlags &options, const char *name, double otherwise)
{
    auto found = options.values.find(name);
    return found == options.values.end() ? otherwise : std::stod(found->second);
}

Engine::Engine(Executable &&executable, const OptionFlags &options)
{
    unsigned replicas = executable.graph.replicas;
    state.reset(new State{std::move(executable),
                          option_or(options, "target.hostSyncTimeout", 300),
                          unsigned(option_or(options, "target.firstRuntimeReplica", 0)),
                          unsigned(option_or(options, "target.numberRuntimeReplica", replicas)),
                          {},
                          {},
                          {},
                          {}});
}

Engine::~Engine()
{
    if (loaded_engine == state.get())
        loaded_engine = nullptr;
}

void Engine::load(const Device &device)
{
    pod().may_throw("load");
    if (device.lock < 0)
        throw poplar_error("The device is not attached");
    if (device.target.ipus != state->executable.graph.ipus * state->local_replicas)
        throw poplar_error("The graph was compiled for another device");
    if (state->is_replicated() && state->first_replica != pod().rack * pod().size)
        throw poplar_error("These replicas are in another IPU-Link domain");
    if (state->is_replicated())
        gateway_join();
    if (loaded_engine)
        static_cast<State *>(loaded_engine)->memory.clear();
    state->memory.assign(state->executable.graph.variables.size(), {});
    state->clocks.assign(pod().size, 0);
    state->drained = 0;
    loaded_engine = state.get();
}

void Engine::run(unsigned index)
{
    state->require_loaded();
    pod().may_throw("run");
    state->execute(state->executable.programs.at(index));
}

void Engine::connectStream(const std::string &handle, void *buffer)
{
    if (!state->executable.graph.streams.count(handle))
        throw poplar_error("No such stream: " + handle);
    state->streams[handle] = buffer;
}

static size_t bytes_between(const void *begin, const void *end)
{
    return static_cast<const char *>(end) - static_cast<const char *>(begin);
}

void Engine::writeTensor(const std::string &handle, const void *begin, const void *end)
{
    size_t bytes = bytes_between(begin, end);
    memcpy(state->find(state->executable.graph.writes, handle, bytes), begin, bytes);
}

void Engine::readTensor(const std::string &handle, void *begin, void *end)
{
    size_t bytes = bytes_between(begin, end);
    memcpy(begin, state->find(state->executable.graph.reads, handle, bytes), bytes);
}

} // namespace poplar
