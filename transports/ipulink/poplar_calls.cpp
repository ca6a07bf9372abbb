#include "transports/ipulink/poplar_calls.h"

/* Older GCCs brought <array> and <cstdint> in unasked, and Graphcore's headers can rely on that. */
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include <poplar/CycleCount.hpp>
#include <poplar/DeviceManager.hpp>
#include <poplar/Engine.hpp>
#include <poplar/Graph.hpp>
#include <poplar/Program.hpp>
#include <poplar/exceptions.hpp>

using poplar::SyncType;
using poplar::Tensor;
namespace programs = poplar::program;

struct poplar_device {
    poplar::DeviceManager manager = poplar::DeviceManager::createDeviceManager();
    poplar::Device device;
};

struct poplar_engine {
    std::unique_ptr<poplar::Engine> engine;
    std::vector<std::string> streams;
    unsigned local_replicas = 1;
};

namespace
{

constexpr size_t WORD = sizeof(uint32_t), LEAST_WORDS_ON_TILE = 64;

template <typename Work> bool guarded(poplar_failure *failure, const char *doing, Work work)
{
    *failure = {};
    try {
        work();
        return true;
    } catch (const std::exception &exception) {
        failure->out_of_memory =
            dynamic_cast<const poplar::graph_memory_allocation_error *>(&exception) != nullptr;
        snprintf(failure->text, sizeof failure->text, "Poplar, %s: %s", doing, exception.what());
    } catch (...) {
        snprintf(failure->text, sizeof failure->text, "Poplar, %s: an unknown exception", doing);
    }
    return false;
}

std::string handle(const char *name, unsigned ipu)
{
    return name + std::to_string(ipu);
}

device_facts facts_of(const poplar::Device &device)
{
    const poplar::Target &target = device.getTarget();
    device_facts facts = {};
    facts.id = device.getId();
    facts.ipu_count = target.getNumIPUs();
    facts.tiles = target.getTilesPerIPU();
    facts.bytes_per_tile = target.getBytesPerTile();
    facts.domain_size = target.getIpuLinkDomainSize();
    facts.torus = target.getIpuLinkTopology() == poplar::IpuLinkTopology::Torus;
    facts.clock = target.getTileClockFrequency();
    const std::string architecture = target.getTargetArchString();
    snprintf(facts.architecture, sizeof facts.architecture, "%s", architecture.c_str());
    return facts;
}

poplar::Graph new_graph(const poplar::Target &local, unsigned replicas)
{
    if (!replicas)
        return poplar::Graph(local);
    return poplar::Graph(poplar::Target::createIPUTarget(replicas, local.getTargetArchString(),
                                                         local.getTargetOptions()),
                         poplar::replication_factor(replicas));
}

class Builder
{
  public:
    poplar::Graph built;
    std::vector<programs::Program> timed;
    std::vector<std::string> streams;

    Builder(const poplar::Target &target, const graph &wanted)
        : built(new_graph(target, wanted.replicas)), wanted(wanted), words(wanted.bytes / WORD),
          tiles(target.getTilesPerIPU())
    {
        for (unsigned ipu = 0; ipu < (wanted.replicas ? 1 : target.getNumIPUs()); ipu++) {
            send.push_back(add_buffer("send", ipu));
            receive.push_back(add_buffer("receive", ipu));
            built.createHostRead(handle("received", ipu), receive.back());
            if (wanted.motion == MOTION_ROUND_TRIP)
                relay.push_back(add_buffer("relay", ipu));
        }
        Tensor cycles = built.addVariable(poplar::UNSIGNED_INT, {2}, "cycles");
        built.setTileMapping(cycles, 0);
        built.createHostRead("cycles", cycles);
        for (unsigned i = 0; i < wanted.program_count; i++)
            add_timed(body_of(wanted.programs[i]), cycles);
    }

  private:
    const graph &wanted;
    const size_t words, tiles;
    std::vector<Tensor> send, relay, receive;

    /* Every message lies evenly on as many tiles as it can keep busy. */
    Tensor add_buffer(const char *name, unsigned ipu)
    {
        Tensor buffer =
            built.addVariable(poplar::UNSIGNED_INT, {words * wanted.slots}, handle(name, ipu));
        size_t share = std::max(LEAST_WORDS_ON_TILE, (words + 2 * tiles - 1) / (2 * tiles) * 2);
        for (size_t slot = 0, tile = 0; slot < wanted.slots; slot++)
            for (size_t at = 0; at < words; at += share)
                built.setTileMapping(
                    buffer.slice(slot * words + at, slot * words + std::min(words, at + share)),
                    ipu * tiles + tile++ % tiles);
        built.createHostWrite(handle(name, ipu), buffer);
        return buffer;
    }

    programs::Program exchange(const program &one, const std::vector<Tensor> &from,
                               const std::vector<Tensor> &to, bool back) const
    {
        std::map<unsigned, unsigned> map;
        std::vector<Tensor> sources, destinations;
        for (const copy *each = one.copies; each < one.copies + one.count; each++) {
            unsigned src = back ? each->dst : each->src, dst = back ? each->src : each->dst;
            if (wanted.replicas) {
                map[src] = dst;
                continue;
            }
            sources.push_back(
                from[src].slice(each->src_slot * words, (each->src_slot + 1) * words));
            destinations.push_back(
                to[dst].slice(each->dst_slot * words, (each->dst_slot + 1) * words));
        }
        if (wanted.replicas)
            return programs::CrossReplicaCopy(from[0], to[0], map);
        return programs::Copy(poplar::concat(sources), poplar::concat(destinations));
    }

    programs::Program body_of(const program &one)
    {
        if (wanted.motion == MOTION_COPY)
            return exchange(one, send, receive, false);
        if (wanted.motion == MOTION_ROUND_TRIP)
            return programs::Repeat(ROUND_TRIPS,
                                    programs::Sequence({exchange(one, send, relay, false),
                                                        exchange(one, relay, receive, true)}));
        unsigned ipu = one.copies[0].src;
        streams.push_back(handle("host", ipu));
        if (wanted.motion == MOTION_FROM_HOST)
            return programs::Copy(
                built.addHostToDeviceFIFO(streams.back(), poplar::UNSIGNED_INT, words),
                receive[ipu]);
        programs::Copy out(send[ipu],
                           built.addDeviceToHostFIFO(streams.back(), poplar::UNSIGNED_INT, words));
        /* That may end in the IPU-Machine's buffer. The host answers once it has the data. */
        streams.push_back(handle("receipt", ipu));
        programs::Copy receipt(built.addHostToDeviceFIFO(streams.back(), poplar::UNSIGNED_INT, 1),
                               receive[ipu].slice(0, 1));
        return programs::Sequence({out, programs::Sync(SyncType::EXTERNAL), receipt});
    }

    /* Replicas start together, and each stops its own clock when its own data is in. */
    void add_timed(const programs::Program &body, const Tensor &cycles)
    {
        programs::Sequence counted, whole;
        counted.add(body);
        Tensor count = poplar::cycleCount(
            built, counted, 0, wanted.replicas ? SyncType::INTERNAL : SyncType::EXTERNAL);
        if (wanted.replicas)
            whole.add(programs::Sync(SyncType::GLOBAL));
        whole.add(counted);
        whole.add(programs::Copy(count, cycles));
        timed.push_back(whole);
    }
};

const char *version()
{
    static const std::string text = poplar::versionString();
    return text.c_str();
}

bool find(unsigned ipu_count, device_facts *out, poplar_failure *failure)
{
    *out = {};
    return guarded(failure, "listing devices", [&] {
        auto manager = poplar::DeviceManager::createDeviceManager();
        for (const poplar::Device &device : manager.getDevices()) {
            const poplar::Target &target = device.getTarget();
            unsigned count = target.getNumIPUs();
            if (target.getTargetType() == poplar::TargetType::IPU && count > out->ipu_count &&
                (!ipu_count || count == ipu_count))
                *out = facts_of(device);
        }
    });
}

bool attach(unsigned id, poplar_device **device, device_facts *out, poplar_failure *failure)
{
    *device = nullptr;
    return guarded(failure, "attaching", [&] {
        auto held = std::make_unique<poplar_device>();
        held->device = held->manager.getDevice(id);
        if (!held->device.attach())
            return;
        *out = facts_of(held->device);
        *device = held.release();
    });
}

void detach(poplar_device *device)
{
    poplar_failure ignored;
    guarded(&ignored, "detaching", [&] { device->device.detach(); });
    delete device;
}

poplar_engine *compile(poplar_device *device, const graph *wanted, poplar_failure *failure)
{
    poplar_engine *result = nullptr;
    guarded(failure, "compiling", [&] {
        auto made = std::make_unique<poplar_engine>();
        const poplar::Target &target = device->device.getTarget();
        Builder builder(target, *wanted);
        poplar::OptionFlags options;
        options.set("target.hostSyncTimeout", std::to_string(wanted->patience));
        /* Data fetched ahead would cross the host link before the clock starts. */
        options.set("exchange.enablePrefetch", "false");
        if (wanted->replicas) {
            made->local_replicas = target.getNumIPUs();
            options.set("target.syncReplicasIndependently", "true");
            options.set("target.firstRuntimeReplica", std::to_string(wanted->first_replica));
            options.set("target.numberRuntimeReplica", std::to_string(made->local_replicas));
        }
        made->engine = std::make_unique<poplar::Engine>(
            poplar::compileGraph(builder.built, builder.timed, options), options);
        made->streams = builder.streams;
        result = made.release();
    });
    return result;
}

void discard(poplar_engine *engine)
{
    delete engine;
}

bool load(poplar_engine *engine, poplar_device *device, poplar_failure *failure)
{
    return guarded(failure, "loading", [&] { engine->engine->load(device->device); });
}

bool write_buffer(poplar_engine *engine, side which, unsigned ipu, void *from, size_t bytes,
                  poplar_failure *failure)
{
    auto *words = static_cast<uint32_t *>(from);
    return guarded(failure, "writing a buffer", [&] {
        engine->engine->writeTensor(handle(which == SIDE_SEND ? "send" : "receive", ipu), words,
                                    words + bytes / WORD);
    });
}

bool read_buffer(poplar_engine *engine, unsigned ipu, void *to, size_t bytes,
                 poplar_failure *failure)
{
    auto *words = static_cast<uint32_t *>(to);
    return guarded(failure, "reading a buffer", [&] {
        engine->engine->readTensor(handle("received", ipu), words, words + bytes / WORD);
    });
}

bool run(poplar_engine *engine, unsigned index, void *host, uint64_t cycles[],
         poplar_failure *failure)
{
    return guarded(failure, "running", [&] {
        for (const std::string &stream : engine->streams)
            engine->engine->connectStream(stream, host);
        engine->engine->run(index);
        std::vector<uint32_t> halves(2 * engine->local_replicas);
        engine->engine->readTensor("cycles", halves.data(), halves.data() + halves.size());
        for (size_t i = 0; i < engine->local_replicas; i++)
            cycles[i] = halves[2 * i] | uint64_t{halves[2 * i + 1]} << 32;
    });
}

} // namespace

extern "C" __attribute__((visibility("default"))) const poplar_calls meshbw_poplar_calls_1 = {
    POPLAR_BUILT_WITH, version, find,         attach,      detach, compile,
    discard,           load,    write_buffer, read_buffer, run,
};
