/* Targets, and devices: every aligned group of 1, 2, 4, ... IPUs of this host's rack. */
#include <sys/file.h>

#include <poplar/double.hpp>

#include "tests/doubles/description.h"
#include "tests/doubles/poplar/pod.hpp"

namespace poplar
{

std::string versionString()
{
    return pod().quirk == "other-version" ? "3.3.0-modelled (0)" : POPLAR_BUILT_WITH;
}

Target Target::createIPUTarget(unsigned numIPUs, const std::string &systemType,
                               const TargetOptions &)
{
    if (systemType != Target().getTargetArchString())
        throw poplar_error("unknown system type " + systemType);
    return {numIPUs};
}

TargetType Target::getTargetType() const
{
    return TargetType::IPU;
}

unsigned Target::getNumIPUs() const
{
    return ipus;
}

unsigned Target::getTilesPerIPU() const
{
    return TILES;
}

unsigned Target::getBytesPerTile() const
{
    return TILE_BYTES;
}

unsigned Target::getIpuLinkDomainSize() const
{
    return pod().size;
}

IpuLinkTopology Target::getIpuLinkTopology() const
{
    return pod().torus ? IpuLinkTopology::Torus : IpuLinkTopology::Mesh;
}

double Target::getTileClockFrequency() const
{
    return pod().gigahertz * 1e9;
}

std::string Target::getTargetArchString() const
{
    return "ipu2";
}

TargetOptions Target::getTargetOptions() const
{
    return {};
}

unsigned Device::getId() const
{
    return id;
}

const Target &Device::getTarget() const
{
    return target;
}

/* One lock for the rack, which is all that the plugin attaches. */
bool Device::attach() const
{
    pod().may_throw("attach");
    std::string path = std::string(world_folder()) + "/rack" + std::to_string(pod().rack);
    lock = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (pod().busy || flock(lock, LOCK_EX | LOCK_NB) != 0)
        detach();
    return lock >= 0;
}

void Device::detach() const
{
    close(lock);
    lock = -1;
}

DeviceManager DeviceManager::createDeviceManager()
{
    pod().may_throw("list");
    return {};
}

std::vector<Device> DeviceManager::getDevices() const
{
    std::vector<Device> devices;
    for (unsigned ipus = 1; ipus <= pod().size; ipus *= 2)
        for (unsigned first = 0; first < pod().size; first += ipus) {
            devices.emplace_back();
            devices.back().id = devices.size() - 1;
            devices.back().target.ipus = ipus;
        }
    return devices;
}

Device DeviceManager::getDevice(unsigned id) const
{
    return std::move(getDevices().at(id));
}

} // namespace poplar
