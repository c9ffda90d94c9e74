#include "dispatch/backend.hpp"

#include <cstring>

#include "base/refuse.hpp"
#include "device/device_memory.hpp"
#include "dispatch/log.hpp"
#include "dispatch/thread_pool.hpp"

namespace ferrule::detail {
namespace {

std::string describe_status(FerruleStatus status) {
  switch (status) {
    case FERRULE_UNSUPPORTED:
      return "not supported, though the support query said so";
    case FERRULE_INVALID_ARGUMENT:
      return "invalid argument";
    case FERRULE_OUT_OF_MEMORY:
      return "out of memory";
    case FERRULE_UNAVAILABLE:
      return "there is no driver or no device";
    default:
      return fmt::format("failed with status {}", status);
  }
}

}  // namespace

Host::Host(int threads)
    : pool_(std::make_unique<ThreadPool>(threads)),
      services_{.struct_size = sizeof(FerruleHost),
                .thread_count = static_cast<uint32_t>(threads),
                .pool = pool_.get(),
                .parallel_for =
                    [](void* pool, uint64_t count, FerruleTask task, void* argument) {
                      static_cast<ThreadPool*>(pool)->parallel_for(count, task, argument);
                    }},
      fork_guard_(ForkGuard::Rank::context, {.lock = [this] { mutex_.lock(); },
                                             .unlock = [this] { mutex_.unlock(); },
                                             .forget_threads =
                                                 [this, threads] {
                                                   mutex_.forget_waiters();
                                                   // Destroying the old pool would wait for threads
                                                   // that the child lacks.
                                                   std::construct_at(pool_.get(), threads);
                                                 }}) {}

Host::~Host() = default;

std::string ErrorBuffer::reason(FerruleStatus status) {
  text_.back() = '\0';
  return text_[0] == '\0' ? describe_status(status) : text_.data();
}

void ErrorBuffer::raise(FerruleStatus status, std::string_view subject, std::string_view backend,
                        std::string_view remedy) {
  std::string cause = reason(status);
  const std::string prefix = fmt::format("{}: ", subject);
  if (cause.starts_with(prefix)) cause.erase(0, prefix.size());
  const std::string message = fmt::format("{}{} (backend {}){}{}", prefix, cause,
                                          in_quotes(backend), remedy.empty() ? "" : "; ", remedy);
  if (status == FERRULE_INVALID_ARGUMENT) throw InputError(message);
  throw Error(message);
}

Backend::Backend(const BackendEntry& entry, std::shared_ptr<Host> host)
    : name_(entry.name),
      host_(std::move(host)),
      services_(host_->services()),
      plugin_(registry::load_plugin(entry)) {
  attach_log(services_, name_);
  create(entry);
  try {
    extensions_ = read_extensions(descriptor(), context_, name_);
  } catch (...) {
    if (descriptor().destroy != nullptr) descriptor().destroy(context_);
    throw;
  }
}

void Backend::create(const BackendEntry& entry) {
  const std::string& origin = entry.origin.empty() ? plugin_.library.native() : entry.origin;
  if (descriptor().create == nullptr) {
    if (entry.options.empty()) return;
    refuse("{}: backend {} takes no options, but was given {}", origin, in_quotes(name_),
           in_quotes(entry.options.begin()->first));
  }
  std::vector<FerruleOption> options;
  options.reserve(entry.options.size());
  for (const auto& [key, value] : entry.options) options.push_back({key.c_str(), value.c_str()});
  ErrorBuffer error;
  const FerruleCreateInfo info{.struct_size = sizeof(FerruleCreateInfo),
                               .option_count = static_cast<uint32_t>(options.size()),
                               .options = options.data(),
                               .host = &services_,
                               .error = error.get()};
  const FerruleStatus status = descriptor().create(&info, &context_);
  if (status == FERRULE_UNAVAILABLE) throw UnavailableError(name_, error.reason(status));
  if (status != FERRULE_OK) error.raise(status, origin, name_);
}

Backend::~Backend() {
  if (descriptor().destroy != nullptr) descriptor().destroy(context_);
}

BackendInfo Backend::info() const {
  const std::scoped_lock lock(host_->mutex());
  const char* target = descriptor().target != nullptr ? descriptor().target(context_) : nullptr;
  BackendInfo info{
      .name = name_,
      .library = plugin_.library.native(),
      .plugin_name = descriptor().name,
      .version = descriptor().version,
      .abi_version = fmt::format("{}.{}", descriptor().abi_major, descriptor().abi_minor),
      .target = target != nullptr ? target : ""};
  for (uint32_t op = 0; op < FERRULE_OP_COUNT; ++op) {
    if (kernel(op) != nullptr) info.ops.emplace_back(registry::op_name(op));
  }
  return info;
}

const void* Backend::extension(const char* id) const {
  const std::scoped_lock lock(host_->mutex());
  return descriptor().find_extension != nullptr ? descriptor().find_extension(context_, id)
                                                : nullptr;
}

std::optional<DeviceInfo> Backend::device() const {
  if (extensions_.device.describe == nullptr) return std::nullopt;
  const std::scoped_lock lock(host_->mutex());
  return device_info(extensions_.device.describe(context_), name_);
}

Handle<Memory> Backend::own_memory(std::shared_ptr<MemoryCounters> counters) {
  const auto* offered =
      static_cast<const FerruleMemoryExtension*>(extension(FERRULE_MEMORY_EXTENSION));
  if (offered == nullptr) return {};
  FerruleMemoryExtension table{};
  std::memcpy(&table, offered, std::min<size_t>(offered->struct_size, sizeof(table)));
  if (table.allocate == nullptr || table.release == nullptr || table.copy_in == nullptr ||
      table.copy_out == nullptr || table.synchronize == nullptr ||
      (table.memory != FERRULE_MEMORY_DEVICE && table.memory != FERRULE_MEMORY_NONE)) {
    refuse(
        "{}: the memory extension of backend {} needs its struct_size, all five functions, and the "
        "kind FERRULE_MEMORY_DEVICE or FERRULE_MEMORY_NONE",
        plugin_.library.native(), in_quotes(name_));
  }
  if (table.memory == FERRULE_MEMORY_DEVICE) {
    return Handle<DeviceMemory>::make(shared_from_this(), table, std::move(counters));
  }
  return Handle<BackendMemory>::make(shared_from_this(), table, std::move(counters));
}

}  // namespace ferrule::detail
