#pragma once

#include <optional>

#include "device/device_clock.hpp"
#include "dispatch/backend.hpp"
#include "ferrule/device.hpp"

namespace ferrule::detail {

/// What a user can do when a device answers with this status; empty if it is the call's own fault.
std::string_view device_remedy(FerruleStatus status);

/// A backend's memory extension. Each function here reaches the plugin.
class BackendMemory : public Memory {
 public:
  BackendMemory(std::shared_ptr<Backend> backend, const FerruleMemoryExtension& table,
                std::shared_ptr<MemoryCounters> counters);

  void* allocate(size_t bytes) override;
  void release(void* buffer, size_t bytes) noexcept override;
  void write(void* buffer, size_t offset, const void* source, size_t bytes) override;
  void read(void* buffer, size_t offset, void* destination, size_t bytes) override;

  /// Frees nothing to make room, and does not throw.
  std::optional<void*> allocate_if_free(size_t bytes);
  /// Waits for the backend's queue, and throws what failed in it, under the name of `action`.
  void synchronize(std::string_view action);
  DeviceStatistics statistics() const;
  /// Starts the device's clock. Without one, each upload waits, so that its time is its own.
  void set_profiled();
  /// Null unless the context is profiled and the backend has timestamps.
  DeviceClock* clock() { return clock_ ? &*clock_ : nullptr; }

 protected:
  struct Constant {
    void* buffer;
    bool is_borrowed;
  };
  /// Nothing if the backend has no better way than to allocate and copy, or no room just now.
  std::optional<Constant> prepare_constant(std::span<const std::byte> bytes);
  ContextLock& mutex() const { return backend_->host().mutex(); }
  /// After a failed allocation. False if nothing more can be freed.
  virtual bool free_something() { return false; }
  /// After a queued call has failed, so that any later one may not have run.
  virtual void distrust_queue() {}

 private:
  FerruleStatus try_allocate(size_t bytes, void*& buffer, ErrorBuffer& error);
  void wait();
  void check_largest_allocation(size_t bytes) const;
  [[noreturn]] void fail(ErrorBuffer& error, FerruleStatus status, std::string_view action) const;

  std::shared_ptr<Backend> backend_;
  FerruleMemoryExtension table_;
  DeviceStatistics statistics_;
  bool waits_after_uploads_ = false;
  std::optional<DeviceClock> clock_;
};

/// While it lives, adds the transfers that its thread makes to `account`, unless that is null.
class TransferCharge {
 public:
  TransferCharge(Traffic* account, ContextLock& guard);
  ~TransferCharge();
  TransferCharge(const TransferCharge&) = delete;
  TransferCharge& operator=(const TransferCharge&) = delete;

 private:
  Traffic* account_;
  ContextLock& guard_;
  Traffic traffic_;
  Traffic* outer_;
};

}  // namespace ferrule::detail
