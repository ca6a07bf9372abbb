/* Building and compiling, with the refusals of Poplar's reference. */
#include <algorithm>
#include <csignal>
#include <set>

#include <poplar/double.hpp>

#include "tests/doubles/poplar/pod.hpp"

namespace poplar
{

static void require(bool holds, const char *otherwise)
{
    if (!holds)
        throw poplar_error(otherwise);
}

void OptionFlags::set(const std::string &option, const std::string &value)
{
    static const std::set<std::string> known = {
        "exchange.enablePrefetch", "target.firstRuntimeReplica", "target.hostSyncTimeout",
        "target.numberRuntimeReplica", "target.syncReplicasIndependently"};
    require(known.count(option), "Unrecognised option");
    values[option] = value;
}

size_t Tensor::numElements() const
{
    size_t count = 0;
    for (const Region &region : regions)
        count += region.end - region.begin;
    return count;
}

Tensor Tensor::slice(size_t begin, size_t end) const
{
    require(regions.size() == 1, "the double slices only what is in one piece");
    require(begin <= end && end <= numElements(), "Slice is out of range");
    return {{{regions[0].variable, regions[0].begin + begin, regions[0].begin + end}}};
}

Tensor concat(const std::vector<Tensor> &tensors)
{
    require(!tensors.empty(), "Nothing to concatenate");
    Tensor whole;
    for (const Tensor &part : tensors)
        whole.regions.insert(whole.regions.end(), part.regions.begin(), part.regions.end());
    return whole;
}

namespace program
{

Sequence::Sequence(std::initializer_list<Program> programs)
{
    parts = programs;
}

void Sequence::add(const Program &program)
{
    parts.push_back(program);
}

Repeat::Repeat(unsigned count, const Program &body)
{
    kind = REPEAT, times = count, parts = {body};
}

Sync::Sync(SyncType type)
{
    kind = SYNC, sync = type;
}

Copy::Copy(const Tensor &from, const Tensor &to)
{
    require(from.numElements() == to.numElements(), "Copy between tensors of different sizes");
    require(from.regions.size() == to.regions.size(), "the double copies only like pieces");
    kind = COPY, src = from, dst = to;
}

Copy::Copy(const DataStream &from, const Tensor &to)
{
    require(from.to_device && from.elements == to.numElements(), "The stream does not match");
    kind = STREAM_IN, stream = from.handle, dst = to;
}

Copy::Copy(const Tensor &from, const DataStream &to)
{
    require(!to.to_device && to.elements == from.numElements(), "The stream does not match");
    kind = STREAM_OUT, stream = to.handle, src = from;
}

CrossReplicaCopy::CrossReplicaCopy(const Tensor &from, const Tensor &to,
                                   std::map<unsigned, unsigned> replicaMap)
{
    require(from.numElements() == to.numElements(), "Copy between tensors of different sizes");
    kind = CROSS_COPY, src = from, dst = to;
    replica_map = std::make_shared<const std::map<unsigned, unsigned>>(std::move(replicaMap));
}

} // namespace program

Graph::Graph(const Target &target, replication_factor factor)
    : ipus(target.ipus / factor.value), replicas(factor.value), tile_bytes(ipus * TILES)
{
    require(ipus * replicas == target.ipus, "The replication factor does not divide the IPUs");
    require(ipus <= pod().size, "A replica must fit in one IPU-Link domain");
    require(replicas == 1 || ipus == 1, "the double has only replicas of one IPU");
}

Tensor Graph::addVariable(Type, const std::vector<size_t> &shape, const std::string &name)
{
    variables.push_back({name, shape.at(0), 0, 0});
    return {{{unsigned(variables.size() - 1), 0, shape[0]}}};
}

void Graph::setTileMapping(const Tensor &tensor, unsigned tile)
{
    require(tile < tile_bytes.size(), "Invalid tile");
    for (const Region &region : tensor.regions) {
        Variable &variable = variables[region.variable];
        require(!variable.mapped || variable.ipu == tile / TILES,
                "the double keeps a variable on one IPU");
        variable.ipu = tile / TILES;
        variable.mapped += region.end - region.begin;
        tile_bytes[tile] += (region.end - region.begin) * sizeof(unsigned);
    }
}

void Graph::createHostWrite(const std::string &handle, const Tensor &tensor)
{
    require(!reads.count(handle) && writes.emplace(handle, tensor).second, "The handle is taken");
}

void Graph::createHostRead(const std::string &handle, const Tensor &tensor)
{
    require(!writes.count(handle) && reads.emplace(handle, tensor).second, "The handle is taken");
}

DataStream Graph::addHostToDeviceFIFO(const std::string &handle, Type, size_t elements)
{
    require(streams.emplace(handle, elements).second, "The handle is taken");
    return {handle, elements, true};
}

DataStream Graph::addDeviceToHostFIFO(const std::string &handle, Type type, size_t elements)
{
    return {addHostToDeviceFIFO(handle, type, elements).handle, elements, false};
}

Tensor cycleCount(Graph &graph, program::Sequence &sequence, unsigned tile, SyncType syncType)
{
    program::Program counted;
    counted.kind = program::Program::COUNT;
    counted.sync = syncType;
    counted.dst = graph.addVariable(UNSIGNED_INT, {2}, "cycleCount");
    graph.setTileMapping(counted.dst, tile);
    counted.parts = std::move(sequence.parts);
    sequence.parts = {counted};
    return counted.dst;
}

static void check_program(const Graph &graph, const program::Program &program)
{
    for (const program::Program &part : program.parts)
        check_program(graph, part);
    for (size_t i = 0; program.kind == program::Program::COPY && i < program.src.regions.size();
         i++)
        require(pod().reaches(graph.variables[program.src.regions[i].variable].ipu,
                              graph.variables[program.dst.regions[i].variable].ipu),
                "No route between those IPUs");
    if (!program.replica_map)
        return;
    std::set<unsigned> destinations;
    for (auto [src, dst] : *program.replica_map) {
        require(src != dst, "A replica may not copy to itself");
        require(src < graph.replicas && dst < graph.replicas, "No such replica");
        require(pod().reaches(src, dst), "No route between those replicas");
        destinations.insert(dst);
    }
    require(destinations.size() == graph.replicas, "Each replica must send once and receive once");
}

Executable compileGraph(const Graph &graph, const std::vector<program::Program> &programs,
                        const OptionFlags &options)
{
    pod().may_throw("compile");
    if (pod().quirk == "killed-compiling")
        raise(SIGKILL);
    for (const Variable &variable : graph.variables)
        require(variable.mapped == variable.elements, "A variable is not mapped to tiles");
    for (const program::Program &program : programs)
        check_program(graph, program);
    require(pod().quirk != "few-programs" || programs.size() <= 100, "The linker has no room");
    size_t fullest = *std::max_element(graph.tile_bytes.begin(), graph.tile_bytes.end()) +
                     programs.size() * pod().program_bytes;
    if (fullest > TILE_BYTES)
        throw graph_memory_allocation_error("Out of memory on a tile: " + std::to_string(fullest) +
                                            " bytes used");
    auto prefetch = options.values.find("exchange.enablePrefetch");
    return {graph, programs, prefetch == options.values.end() || prefetch->second == "true"};
}

} // namespace poplar
