#include <fmt/core.h>

#include "base/machine.hpp"
#include "runner/operand.hpp"
#include "trials/footprint.hpp"
#include "trials/trials.hpp"

namespace ferrule::conformance::runner {
namespace {

/// Learns from a modest buffer what a large one would cost the machine.
LargeBuffers probe_large_buffers(const Instance& instance) {
  const auto probe = static_cast<int64_t>(std::min(uint64_t{1} << 28, usable_memory() / 16));
  const Bytes bytes = filled(probe / 16, std::byte{1});
  const auto resident = [&] {
    instance.wait();
    return measure_footprint().value_or(Footprint{}).resident;
  };
  const int64_t before = resident();
  if (before == 0) return {};
  const Buffer buffer(instance, probe);
  instance.write(buffer.get(), 0, bytes);
  const int64_t growth = resident() - before;
  const bool is_eager = growth > probe / 2;
  // Memory that this process cannot see may still be the machine's, as an integrated GPU's is.
  const bool is_lazy = !is_eager && growth > std::ssize(bytes) / 2;
  // Past 4 GiB is where most mistakes show, and is worth the wait for a device that commits it.
  const uint64_t share =
      std::min(usable_memory() / 3, is_eager ? (uint64_t{4} << 30) + kSlackBytes : UINT64_MAX);
  return {.most_bytes = is_lazy ? UINT64_MAX : share, .is_eager = is_eager};
}

std::shared_ptr<const Buffer> usable_buffer(const Instance& instance, uint64_t bytes) try {
  auto buffer = std::make_shared<const Buffer>(instance, bytes);
  // Some drivers refuse a buffer only at its first use.
  instance.write(buffer->get(), 0, Bytes(64));
  instance.wait();
  return buffer;
} catch (const Error& error) {
  throw NoDeviceMemory(error.what());
}

}  // namespace

std::shared_ptr<const Buffer> sparse_buffer(Lab& lab, uint64_t reach) {
  const uint64_t bytes = reach + kSlackBytes;
  lab.trace.enter_backend("while a large buffer was allocated");
  if (!lab.large_buffers) {
    lab.large_buffers.emplace();  // in case the probe fails
    lab.large_buffers = probe_large_buffers(lab.instance);
  }
  LargeBuffers& large = *lab.large_buffers;
  if (bytes > large.most_bytes) {
    throw NoDeviceMemory(
        fmt::format("the device is not seen to allocate lazily, and this takes {} bytes", bytes));
  }
  if (!large.is_eager) return usable_buffer(lab.instance, bytes);
  if (!large.kept || large.kept_bytes < bytes) {
    large.kept.reset();
    lab.instance.wait();
    // A size that the device refuses is not asked for again.
    const uint64_t allowed = std::exchange(large.most_bytes, bytes - 1);
    large.kept = usable_buffer(lab.instance, bytes);
    large.kept_bytes = bytes;
    large.most_bytes = allowed;
  }
  return large.kept;
}

}  // namespace ferrule::conformance::runner
