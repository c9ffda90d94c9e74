#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <string>

#include "base/private_api.hpp"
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
  /// Throws InputError for FERRULE_INVALID_ARGUMENT, and Error for any other status.
  [[noreturn]] void raise(FerruleStatus status, std::string_view subject, std::string_view backend);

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

  /// The memory extension, which keeps this backend alive, or null if it works in host memory.
  Handle<Memory> own_memory(std::shared_ptr<MemoryCounters> counters);

 private:
  std::string name_;
  std::shared_ptr<Host> host_;
  registry::Plugin plugin_;
  FerruleContext* context_ = nullptr;
};

}  // namespace ferrule::detail
