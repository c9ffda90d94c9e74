// What a backend says of its devices. The host places a model by it.
#include <fmt/core.h>

#include <future>

#include "base/quoting.hpp"
#include "trials/extensions.hpp"

namespace ferrule::conformance::runner {
namespace {

std::optional<std::string> flaw_in(const DeviceInfo& device) {
  if (device.name.empty()) return "has no name";
  if (device.free_bytes > device.total_bytes) {
    return fmt::format("has {} bytes free of {}", device.free_bytes, device.total_bytes);
  }
  if (device.largest_allocation == 0) return "allows no allocation";
  return std::nullopt;
}

Verdict blame_device(const DeviceInfo& device, const std::string& flaw) {
  return failure("device",
                 fmt::format("device {}, {}, {}", device.index, in_quotes(device.name), flaw));
}

}  // namespace

Verdict try_device_list(Lab& lab) {
  const detail::Backend& backend = lab.instance.backend();
  lab.trace.enter_backend("while its devices were listed");
  const std::optional<DeviceInfo> own = lab.instance.device();
  if (const auto flaw = own ? flaw_in(*own) : std::nullopt) return blame_device(*own, *flaw);
  if (backend.descriptor().list_devices == nullptr) return own ? Verdict{} : declined(kNoExtension);

  const auto list = [&] { return detail::devices_of(backend.descriptor(), backend.name()); };
  auto other_thread = std::async(std::launch::async, list);
  const std::vector<DeviceInfo> devices = list();
  if (!std::ranges::equal(devices, other_thread.get(), {}, &DeviceInfo::name, &DeviceInfo::name)) {
    return failure("device", "list_devices gave two threads different lists");
  }
  if (devices.empty()) return failure("device", "list_devices finds none, but create succeeded");
  for (size_t place = 0; place < devices.size(); ++place) {
    const DeviceInfo& device = devices[place];
    if (device.index != place)
      return blame_device(device, fmt::format("is listed in place {}", place));
    if (const auto flaw = flaw_in(device)) return blame_device(device, *flaw);
  }
  if (own && (own->index >= devices.size() || devices[own->index].name != own->name)) {
    return blame_device(*own, "is the context's, but list_devices does not have it at that index");
  }
  return {};
}

Verdict try_free_memory(Lab& lab) {
  if (lab.instance.is_host() || !lab.instance.device()) return declined(kNoExtension);
  constexpr uint64_t kMostBytes = uint64_t{96} << 20;
  constexpr uint64_t kPieces = 4;
  // Another program may take or free memory meanwhile.
  constexpr int kAttempts = 3;
  const auto described = [&] {
    lab.trace.enter_backend("while its device was described");
    lab.instance.wait();
    return lab.instance.device().value_or(DeviceInfo{});
  };
  Verdict verdict;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const DeviceInfo before = described();
    const uint64_t piece = std::min(std::min(before.free_bytes / 4 * 3, kMostBytes) / kPieces,
                                    before.largest_allocation);
    if (piece == 0) return declined(fmt::format("{}: the device is full", kNoRoomForCase));
    const uint64_t taken = piece * kPieces;
    std::vector<Buffer> buffers;
    try {
      while (buffers.size() < kPieces) buffers.emplace_back(lab.instance, piece);
    } catch (const NoDeviceMemory& error) {
      verdict = blame_device(before, fmt::format("has {} bytes free, but no room for {}: {}",
                                                 before.free_bytes, taken, error.what()));
      continue;
    }
    const uint64_t during = described().free_bytes;
    buffers.clear();
    const uint64_t after = described().free_bytes;
    if (during + taken / 2 <= std::min(before.free_bytes, after)) return {};
    verdict = blame_device(
        before,
        fmt::format("has {} bytes free, {} once {} are allocated, and {} once they are released",
                    before.free_bytes, during, taken, after));
  }
  return verdict;
}

}  // namespace ferrule::conformance::runner
