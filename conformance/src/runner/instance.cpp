#include "runner/instance.hpp"

#include <fmt/core.h>

#include <cstring>
#include <new>

#include "dispatch/log.hpp"

namespace ferrule::conformance::runner {
namespace {

constexpr std::align_val_t kHeapAlignment{FERRULE_WORKSPACE_ALIGNMENT};

/// The instance whose function this thread is in.
thread_local const Instance* entered = nullptr;

}  // namespace

template <class Function, class... Arguments>
auto Instance::enter(Function function, Arguments... arguments) const {
  entered = this;
  const FerruleStatus status = function(context_, arguments...);
  entered = nullptr;
  return status;
}

template <class Function, class... Arguments>
void Instance::require(const char* name, Function function, Arguments... arguments) const {
  std::array<char, 512> reason{};
  FerruleError error{reason.data(), reason.size() - 1};
  const FerruleStatus status = enter(function, arguments..., &error);
  if (status == FERRULE_OK) return;
  const std::string message = fmt::format("{} returned status {}{}{}", name, status,
                                          reason[0] != '\0' ? ": " : "", reason.data());
  if (status == FERRULE_OUT_OF_MEMORY || std::string_view(name) == "allocate") {
    throw NoDeviceMemory(message);
  }
  throw Error(message);
}

Instance::Instance(const detail::Backend& backend)
    : backend_(backend), context_(backend.context()) {
  find_extensions();
}

Instance::Instance(const detail::Backend& backend, const BackendEntry& entry, uint32_t workers)
    : backend_(backend), workers_(std::in_place, workers) {
  host_ = {.struct_size = sizeof(FerruleHost),
           .thread_count = workers,
           .pool = this,
           .parallel_for = [](void* pool, uint64_t count, FerruleTask task, void* argument) {
             auto* self = static_cast<Instance*>(pool);
             if (entered == nullptr || entered == self) {
               self->workers_->run(count, task, argument);
               return;
             }
             self->lent_workers_ = true;
             for (uint64_t index = 0; index < count; ++index) task(argument, index, 0);
           }};
  detail::attach_log(host_, backend.name());
  if (const auto create = backend.descriptor().create) {
    std::vector<FerruleOption> options;
    options.reserve(entry.options.size());
    for (const auto& [key, value] : entry.options) options.push_back({key.c_str(), value.c_str()});
    require("create", [&](FerruleContext*, FerruleError* error) {
      const FerruleCreateInfo info{sizeof(FerruleCreateInfo), static_cast<uint32_t>(options.size()),
                                   options.data(), &host_, error};
      return create(&info, &context_);
    });
  }
  find_extensions();
}

Instance::~Instance() {
  if (workers_ && backend_.descriptor().destroy != nullptr) backend_.descriptor().destroy(context_);
}

void Instance::find_extensions() {
  const auto find = backend_.descriptor().find_extension;
  if (find == nullptr) return;
  memory_ = static_cast<const FerruleMemoryExtension*>(find(context_, FERRULE_MEMORY_EXTENSION));
  extensions_ = detail::read_extensions(backend_.descriptor(), context_, backend_.name());
}

std::optional<DeviceInfo> Instance::device() const {
  if (extensions_.device.describe == nullptr) return std::nullopt;
  return detail::device_info(extensions_.device.describe(context_), backend_.name());
}

FerruleStatus Instance::supports(const FerruleCall& call, uint64_t& workspace_bytes) const {
  workspace_bytes = 0;
  return enter(backend_.descriptor().supports, &call, &workspace_bytes);
}

FerruleStatus Instance::launch(const FerruleCall& call) const {
  return enter(backend_.kernel(call.op), &call);
}

FerruleStatus Instance::synchronize(FerruleError* error) const {
  if (is_host()) return FERRULE_OK;
  return enter(memory_->synchronize, error);
}

void* Instance::allocate(size_t bytes) const {
  if (is_host()) return operator new(bytes, kHeapAlignment);
  // Describing is too slow for each small buffer, but a large one must not even be asked for.
  constexpr size_t kLargeBytes = 1 << 16;
  const auto check_declared_room = [&](bool counts_free_bytes) {
    const std::optional<DeviceInfo> info = device();
    if (!info) return;
    const uint64_t room = counts_free_bytes ? info->free_bytes : info->total_bytes;
    if (bytes <= std::min(room, info->largest_allocation)) return;
    throw BeyondDevice(
        fmt::format("a buffer takes {} bytes, and the device has {} free and allows {} in one",
                    bytes, info->free_bytes, info->largest_allocation));
  };
  if (bytes >= kLargeBytes) check_declared_room(false);
  void* buffer = nullptr;
  try {
    require("allocate", memory_->allocate, bytes, &buffer);
  } catch (const NoDeviceMemory&) {
    check_declared_room(true);
    throw;
  }
  return buffer;
}

void Instance::release(void* buffer) const {
  if (is_host()) {
    operator delete(buffer, kHeapAlignment);
  } else {
    memory_->release(context_, buffer);
  }
}

void Instance::write(void* buffer, size_t offset, std::span<const std::byte> source) const {
  if (source.empty()) return;
  if (is_host()) {
    std::memcpy(static_cast<std::byte*>(buffer) + offset, source.data(), source.size());
  } else {
    require("copy_in", memory_->copy_in, buffer, offset, source.data(), source.size());
  }
}

void Instance::read(void* buffer, size_t offset, std::span<std::byte> destination) const {
  if (destination.empty()) return;
  if (is_host()) {
    std::memcpy(destination.data(), static_cast<std::byte*>(buffer) + offset, destination.size());
  } else {
    wait();
    require("copy_out", memory_->copy_out, buffer, offset, destination.data(), destination.size());
  }
}

void Instance::wait() const {
  if (!is_host()) require("synchronize", memory_->synchronize);
}

std::optional<Instance::Constant> Instance::prepare(std::span<const std::byte> source) const {
  Constant constant;
  bool is_declined = false;
  require("prepare", [&](FerruleContext* context, FerruleError* error) {
    const FerruleStatus status = extensions_.constants.prepare(
        context, source.data(), source.size(), &constant.buffer, &constant.borrowed, error);
    is_declined = status == FERRULE_UNSUPPORTED;
    return is_declined ? FerruleStatus{FERRULE_OK} : status;
  });
  return is_declined ? std::nullopt : std::optional(constant);
}

void Instance::mark() const { require("mark", extensions_.timestamps.mark); }

std::vector<uint64_t> Instance::read_marks(uint32_t count) const {
  std::vector<uint64_t> times(count, UINT64_MAX);
  require("read", extensions_.timestamps.read, times.data(), count);
  return times;
}

}  // namespace ferrule::conformance::runner
