/* The part of Poplar's interface that the plugin uses, as Graphcore's API reference gives it. */
#ifndef MESHBW_DOUBLE_POPLAR_HPP
#define MESHBW_DOUBLE_POPLAR_HPP

#include <initializer_list>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace poplar
{

struct poplar_error : std::runtime_error {
    using std::runtime_error::runtime_error;
};
struct graph_memory_allocation_error : poplar_error {
    using poplar_error::poplar_error;
};

enum class TargetType { IPU, IPU_MODEL, CPU };
enum class IpuLinkTopology { Mesh, Torus };
enum class SyncType { INTERNAL, EXTERNAL, GLOBAL };
enum Type { UNSIGNED_INT };

std::string versionString();

struct OptionFlags {
    std::map<std::string, std::string> values;
    void set(const std::string &option, const std::string &value);
};

struct TargetOptions {
};

struct Target {
    unsigned ipus = 0;
    static Target createIPUTarget(unsigned numIPUs, const std::string &systemType,
                                  const TargetOptions &options);
    TargetType getTargetType() const;
    unsigned getNumIPUs() const;
    unsigned getTilesPerIPU() const;
    unsigned getBytesPerTile() const;
    unsigned getIpuLinkDomainSize() const;
    IpuLinkTopology getIpuLinkTopology() const;
    double getTileClockFrequency() const;
    std::string getTargetArchString() const;
    TargetOptions getTargetOptions() const;
};

struct Device {
    unsigned id = 0;
    Target target;
    mutable int lock = -1;
    Device() = default;
    Device(Device &&) = default;
    Device &operator=(Device &&) = default;
    unsigned getId() const;
    const Target &getTarget() const;
    bool attach() const;
    void detach() const;
};

struct DeviceManager {
    static DeviceManager createDeviceManager();
    std::vector<Device> getDevices() const;
    Device getDevice(unsigned id) const;
};

/* A run of one variable's elements. */
struct Region {
    unsigned variable;
    size_t begin, end;
};

struct Tensor {
    std::vector<Region> regions;
    Tensor slice(size_t begin, size_t end) const;
    size_t numElements() const;
};

Tensor concat(const std::vector<Tensor> &tensors);

struct DataStream {
    std::string handle;
    size_t elements;
    bool to_device;
};

namespace program
{

struct Program {
    enum Kind { SEQUENCE, REPEAT, SYNC, COPY, CROSS_COPY, STREAM_IN, STREAM_OUT, COUNT };
    Kind kind = SEQUENCE;
    std::vector<Program> parts;
    unsigned times = 1;
    SyncType sync = SyncType::INTERNAL;
    Tensor src, dst;
    std::string stream;
    std::shared_ptr<const std::map<unsigned, unsigned>> replica_map;
};

struct Sequence : Program {
    Sequence() = default;
    Sequence(std::initializer_list<Program> programs);
    void add(const Program &program);
};

struct Repeat : Program {
    Repeat(unsigned count, const Program &body);
};

struct Sync : Program {
    explicit Sync(SyncType type);
};

struct Copy : Program {
    Copy(const Tensor &src, const Tensor &dst);
    Copy(const DataStream &stream, const Tensor &dst);
    Copy(const Tensor &src, const DataStream &stream);
};

struct CrossReplicaCopy : Program {
    CrossReplicaCopy(const Tensor &src, const Tensor &dst, std::map<unsigned, unsigned> replicaMap);
};

} // namespace program

struct replication_factor {
    unsigned value;
    explicit replication_factor(unsigned factor) : value(factor)
    {
    }
};

struct Variable {
    std::string name;
    size_t elements, mapped;
    unsigned ipu;
};

struct Graph {
    unsigned ipus, replicas; /* of one replica */
    std::vector<Variable> variables;
    std::vector<size_t> tile_bytes;
    std::map<std::string, Tensor> writes, reads;
    std::map<std::string, size_t> streams;

    explicit Graph(const Target &target, replication_factor factor = replication_factor(1));
    Tensor addVariable(Type type, const std::vector<size_t> &shape, const std::string &name);
    void setTileMapping(const Tensor &tensor, unsigned tile);
    void createHostWrite(const std::string &handle, const Tensor &tensor);
    void createHostRead(const std::string &handle, const Tensor &tensor);
    DataStream addHostToDeviceFIFO(const std::string &handle, Type type, size_t elements);
    DataStream addDeviceToHostFIFO(const std::string &handle, Type type, size_t elements);
};

Tensor cycleCount(Graph &graph, program::Sequence &sequence, unsigned tile, SyncType syncType);

struct Executable {
    Graph graph;
    std::vector<program::Program> programs;
    bool prefetches;
};

Executable compileGraph(const Graph &graph, const std::vector<program::Program> &programs,
                        const OptionFlags &options);

class Engine
{
  public:
    Engine(Executable &&executable, const OptionFlags &options);
    ~Engine();
    void load(const Device &device);
    void run(unsigned program);
    void connectStream(const std::string &handle, void *buffer);
    void writeTensor(const std::string &handle, const void *begin, const void *end);
    void readTensor(const std::string &handle, void *begin, void *end);

  private:
    struct State;
    std::unique_ptr<State> state;
};

} // namespace poplar

#endif
