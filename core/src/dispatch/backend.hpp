#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <string>

#include "base/private_api.hpp"
#include "device/extensions.hpp"
#include "dispatch/context_lock.hpp"
#include "ferrule/context.hpp"
#include "registry/loader.hpp"
#include "storage/memory.hpp"

namespace ferrule::detail {

class ThreadPool;

/// What the backends of one context share: its threads, and the lock that orders their calls.
class Host {
 public:
  explicit Host(int threads);
  ~Host();

  const FerruleHost& services() const { return services_; }
  ContextLock& mutex() { return mutex_; }

 private:
  std::unique_ptr<ThreadPool> pool_;
  FerruleHost services_;
  ContextLock mutex_;
  ForkGuard fork_guard_;
};

/// Room for a plugin to say why it failed.
class ErrorBuffer {
 public:
  ErrorBuffer() { clear(); }
  ErrorBuffer(const ErrorBuffer&) = delete;
  ErrorBuffer& operator=(const ErrorBuffer&) = delete;

  void clear() { text_[0] = '\0'; }
  FerruleError* get() { return &error_; }
  /// The plugin's words, or else the meaning of the status.
  std::string reason(FerruleStatus status);
  /// Throws InputError for FERRULE_INVALID_ARGUMENT, and Error for any other status.
  [[noreturn]] void raise(FerruleStatus status, std::string_view subject, std::string_view backend,
                          std::string_view remedy = {});

 private:
  std::array<char, 512> text_;
  FerruleError error_{text_.data(), text_.size()};
};

/// A loaded plugin with its own state.
class Backend : public std::enable_shared_from_this<Backend> {
 public:
  Backend(const BackendEntry& entry, std::shared_ptr<Host> host);
  ~Backend();
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;

  const std::string& name() const { return name_; }
  FERRULE_PRIVATE_API BackendInfo info() const;
  Host& host() const { return *host_; }
  const FerrulePlugin& descriptor() const { return plugin_.descriptor; }
  FerruleContext* context() const { return context_; }
  /// Null if the plugin lacks the op or the extension.
  FerruleKernel kernel(uint32_t op) const { return plugin_.kernels[op]; }
  FERRULE_PRIVATE_API const void* extension(const char* id) const;
  const DeviceExtensions& extensions() const { return extensions_; }
  /// As of now, if the plugin describes one.
  std::optional<DeviceInfo> device() const;

  /// The memory extension, which keeps this backend alive, or null if it works in host memory.
  Handle<Memory> own_memory(std::shared_ptr<MemoryCounters> counters);

 private:
  void create(const BackendEntry& entry);

  std::string name_;
  std::shared_ptr<Host> host_;
  /// The host's, with a log that bears this backend's name.
  FerruleHost services_;
  registry::Plugin plugin_;
  FerruleContext* context_ = nullptr;
  DeviceExtensions extensions_;
};

}  // namespace ferrule::detail
