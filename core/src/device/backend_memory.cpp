#include "device/backend_memory.hpp"

#include <fmt/core.h>

#include "base/machine.hpp"
#include "base/quoting.hpp"

namespace ferrule::detail {
namespace {

thread_local Traffic* charged_traffic = nullptr;

void add_traffic(Traffic& sum, const Traffic& part) {
  sum.calls += part.calls;
  sum.bytes += part.bytes;
  sum.seconds += part.seconds;
}

void count_transfer(Traffic& sum, size_t bytes, const Stopwatch& stopwatch) {
  const Traffic transfer{1, bytes, stopwatch.seconds()};
  add_traffic(sum, transfer);
  if (charged_traffic != nullptr) add_traffic(*charged_traffic, transfer);
}

}  // namespace

std::string_view device_remedy(FerruleStatus status) {
  if (status == FERRULE_OUT_OF_MEMORY) {
    return "use a smaller batch, context or model, free the device's memory, or choose another "
           "backend";
  }
  if (status != FERRULE_FAILED && status != FERRULE_UNAVAILABLE) return "";
  return "what the device held may be lost, so start again, or choose another backend";
}

BackendMemory::BackendMemory(std::shared_ptr<Backend> backend, const FerruleMemoryExtension& table,
                             std::shared_ptr<MemoryCounters> counters)
    : Memory(table.memory, std::move(counters)),
      backend_(std::move(backend)),
      table_(table),
      statistics_{.backend = backend_->name()} {}

void BackendMemory::set_profiled() {
  if (backend_->extensions().timestamps.mark != nullptr) clock_.emplace(*backend_);
  waits_after_uploads_ = !clock_;
}

void BackendMemory::fail(ErrorBuffer& error, FerruleStatus status, std::string_view action) const {
  std::string remedy(device_remedy(status));
  const auto device = status == FERRULE_OUT_OF_MEMORY ? backend_->device() : std::nullopt;
  if (device) {
    remedy = fmt::format("{} has {} of its {} bytes free; {}", in_quotes(device->name),
                         device->free_bytes, device->total_bytes, remedy);
  }
  error.raise(status, action, backend_->name(), remedy);
}

void BackendMemory::check_largest_allocation(size_t bytes) const {
  const std::optional<DeviceInfo> device = backend_->device();
  if (!device || bytes <= device->largest_allocation) return;
  throw Error(fmt::format(
      "allocate {} bytes: one buffer on {} holds at most {} (backend {}); use a smaller batch, "
      "context or model, or choose another backend",
      bytes, in_quotes(device->name), device->largest_allocation, in_quotes(backend_->name())));
}

std::optional<BackendMemory::Constant> BackendMemory::prepare_constant(
    std::span<const std::byte> bytes) {
  const auto prepare = backend_->extensions().constants.prepare;
  if (prepare == nullptr) return std::nullopt;
  const std::scoped_lock lock(mutex());
  const Stopwatch stopwatch;
  ErrorBuffer error;
  void* buffer = nullptr;
  uint32_t borrowed = 0;
  const FerruleStatus status =
      prepare(backend_->context(), bytes.data(), bytes.size(), &buffer, &borrowed, error.get());
  if (status == FERRULE_UNSUPPORTED || status == FERRULE_OUT_OF_MEMORY) return std::nullopt;
  if (status != FERRULE_OK) {
    check_largest_allocation(bytes.size());
    fail(error, status, fmt::format("prepare a constant of {} bytes", bytes.size()));
  }
  count_transfer(statistics_.uploads, borrowed != 0 ? 0 : bytes.size(), stopwatch);
  return Constant{buffer, borrowed != 0};
}

FerruleStatus BackendMemory::try_allocate(size_t bytes, void*& buffer, ErrorBuffer& error) {
  const std::scoped_lock lock(mutex());
  const Stopwatch stopwatch;
  const FerruleStatus status = table_.allocate(backend_->context(), bytes, &buffer, error.get());
  if (status == FERRULE_OK) add_traffic(statistics_.allocations, {1, bytes, stopwatch.seconds()});
  return status;
}

std::optional<void*> BackendMemory::allocate_if_free(size_t bytes) {
  ErrorBuffer error;
  void* buffer = nullptr;
  return try_allocate(bytes, buffer, error) == FERRULE_OK ? std::optional(buffer) : std::nullopt;
}

void* BackendMemory::allocate(size_t bytes) {
  const std::scoped_lock lock(mutex());
  for (bool has_waited = false;;) {
    ErrorBuffer error;
    void* buffer = nullptr;
    const FerruleStatus status = try_allocate(bytes, buffer, error);
    if (status == FERRULE_OK) return buffer;
    check_largest_allocation(bytes);
    // A release may take effect only when the queue reaches it.
    if (!std::exchange(has_waited, true)) {
      wait();
    } else if (free_something()) {
      has_waited = false;
    } else {
      fail(error, status, fmt::format("allocate {} bytes", bytes));
    }
  }
}

void BackendMemory::release(void* buffer, size_t /*bytes*/) noexcept {
  const std::scoped_lock lock(mutex());
  table_.release(backend_->context(), buffer);
}

void BackendMemory::write(void* buffer, size_t offset, const void* source, size_t bytes) {
  const std::scoped_lock lock(mutex());
  const Stopwatch stopwatch;
  ErrorBuffer error;
  const FerruleStatus status =
      table_.copy_in(backend_->context(), buffer, offset, source, bytes, error.get());
  if (status != FERRULE_OK) fail(error, status, "write");
  if (waits_after_uploads_) synchronize("write");
  count_transfer(statistics_.uploads, bytes, stopwatch);
}

void BackendMemory::read(void* buffer, size_t offset, void* destination, size_t bytes) {
  const std::scoped_lock lock(mutex());
  wait();
  const Stopwatch stopwatch;
  ErrorBuffer error;
  const FerruleStatus status =
      table_.copy_out(backend_->context(), buffer, offset, destination, bytes, error.get());
  if (status != FERRULE_OK) fail(error, status, "read");
  count_transfer(statistics_.downloads, bytes, stopwatch);
}

void BackendMemory::synchronize(std::string_view action) {
  const std::scoped_lock lock(mutex());
  ErrorBuffer error;
  const FerruleStatus status = table_.synchronize(backend_->context(), error.get());
  if (status == FERRULE_OK) return;
  distrust_queue();
  fail(error, status, action);
}

void BackendMemory::wait() {
  if (clock_) clock_->collect();  // That time is the kernels' own.
  const Stopwatch stopwatch;
  synchronize("synchronize");
  add_traffic(statistics_.waits, {1, 0, stopwatch.seconds()});
}

DeviceStatistics BackendMemory::statistics() const {
  const std::scoped_lock lock(mutex());
  return statistics_;
}

TransferCharge::TransferCharge(Traffic* account, ContextLock& guard)
    : account_(account), guard_(guard), outer_(std::exchange(charged_traffic, &traffic_)) {}

TransferCharge::~TransferCharge() {
  charged_traffic = outer_;
  if (account_ == nullptr || traffic_.calls == 0) return;
  const std::scoped_lock lock(guard_);
  add_traffic(*account_, traffic_);
}

}  // namespace ferrule::detail
