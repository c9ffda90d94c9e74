// Which device a context gets.
#include <algorithm>
#include <cctype>
#include <utility>

#include "device/adapter.hpp"

namespace vulkan {
namespace {

std::string lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  return text;
}

bool matches(const Adapter& adapter, const std::string& wanted) {
  if (wanted.empty()) return !adapter.features.software;
  // A larger number is part of a name, as in "4090".
  const bool is_index = wanted.size() <= 2 && wanted.find_first_not_of("0123456789") == wanted.npos;
  if (is_index) return std::stoul(wanted) == adapter.index;
  return lower_case(adapter.properties.deviceName).find(lower_case(wanted)) != std::string::npos;
}

/// Discrete, then integrated, then virtual; and then by memory.
std::pair<uint32_t, uint64_t> merit_of(const Adapter& adapter) {
  const FerruleDevice device = adapter.describe();
  return {device.kind == FERRULE_DEVICE_SOFTWARE ? 0 : device.kind + 1, device.total_bytes};
}

std::string listing(const std::vector<Adapter>& adapters) {
  std::string text;
  for (const Adapter& adapter : adapters) {
    text += text.empty() ? "the devices are " : ", ";
    text += std::to_string(adapter.index) + ": " + adapter.properties.deviceName;
    if (!adapter.lacks.empty()) text += " [lacks " + adapter.lacks + "]";
  }
  return text;
}

}  // namespace

std::vector<Adapter> list_adapters(const Instance& instance) {
  std::vector<Adapter> adapters;
  for (VkPhysicalDevice handle : instance.physical_devices()) {
    Adapter adapter(instance, handle);
    // The usable ones come first, in the loader's order.
    const auto place =
        adapter.lacks.empty()
            ? std::ranges::find_if(adapters, [](const Adapter& it) { return !it.lacks.empty(); })
            : adapters.end();
    adapters.insert(place, std::move(adapter));
  }
  for (uint32_t i = 0; i < adapters.size(); ++i) adapters[i].index = i;
  if (adapters.empty()) {
    throw Failure(FERRULE_UNAVAILABLE,
                  "the Vulkan drivers found no device; check that your GPU's driver is installed, "
                  "and that you may open /dev/dri");
  }
  return adapters;
}

Adapter choose_adapter(const Instance& instance, const std::string& wanted) {
  const std::vector<Adapter> adapters = list_adapters(instance);
  const Adapter* best = nullptr;
  const Adapter* software = nullptr;
  for (const Adapter& adapter : adapters) {
    if (!adapter.lacks.empty()) continue;
    if (adapter.features.software) software = &adapter;
    if (!matches(adapter, wanted)) continue;
    if (best == nullptr || merit_of(adapter) > merit_of(*best)) best = &adapter;
  }
  if (best != nullptr) return *best;

  std::string reason =
      wanted.empty() ? "there is no usable GPU" : "no usable device matches '" + wanted + "'";
  reason += "; " + listing(adapters);
  if (wanted.empty() && software != nullptr) {
    const std::string name = software->properties.deviceName;
    reason += ". To emulate one, slowly, set device = \"" + name.substr(0, name.find(' ')) +
              "\" under [backends.vulkan.options] in a registry file";
  }
  throw Failure(FERRULE_UNAVAILABLE, reason);
}

}  // namespace vulkan
