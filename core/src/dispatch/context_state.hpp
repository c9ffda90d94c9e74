#pragma once

#include <map>
#include <vector>

#include "base/private_api.hpp"
#include "dispatch/backend.hpp"
#include "ferrule/device.hpp"

namespace ferrule::detail {

class LaunchObserver;

struct OpCounters {
  uint64_t calls = 0;
  uint64_t fallbacks = 0;
  double seconds = 0;
  double flops = 0;
};

/// What a backend's calls have in common is written once, and each call fills in the rest.
struct CallFrame {
  ErrorBuffer error;
  FerruleCall call{.struct_size = sizeof(FerruleCall), .error = error.get()};
  /// For elementwise calls in host memory: the output, and then the inputs.
  std::array<FerruleTensor, 3> uniform_operands{};
};

/// A backend's place in one context. The host's mutex guards all but the first two members.
struct Link {
  std::shared_ptr<Backend> backend;
  Handle<Memory> memory;
  void* workspace = nullptr;
  size_t workspace_bytes = 0;
  CallFrame frame;
  std::array<OpCounters, FERRULE_OP_COUNT> counters;
  /// For calls that it has declined: whether it can run their decomposition.
  std::map<std::string, bool> decomposes;

  ~Link();
  void grow_workspace(size_t bytes);
  void resize_workspace(size_t bytes);
};

class ContextState final : public Counted {
 public:
  /// With a `lender`, it uses that context's threads and memory, and the backends that it has open.
  ContextState(Registry registry, const ContextOptions& options,
               const ContextState* lender = nullptr);

  const std::vector<std::shared_ptr<Link>>& links() const { return links_; }
  /// As host_context(). It is made at the first call.
  Handle<ContextState> on_host();
  /// Those above, and any further ones of on_host(). The host's mutex guards this.
  std::vector<Link*> counted_links() const;
  /// The backends to try for an op, in order. In strict mode there is one.
  const std::vector<Link*>& candidates(uint32_t op) const { return candidates_[op]; }
  /// The op's first candidate, if it has the op, knows all its attributes and works in host memory,
  /// and nothing watches the context's calls. Otherwise null.
  Link* direct_link(uint32_t op) const { return direct_links_[op]; }
  Host& host() const { return *host_; }
  bool is_strict() const { return strict_; }
  bool is_profiled() const { return profiled_; }
  /// The host's mutex guards these.
  Traffic& fallback_transfers(uint32_t op) { return fallback_transfers_[op]; }
  LaunchObserver* observer() const { return observer_.get(); }
  /// Not while ops are running.
  FERRULE_PRIVATE_API void set_observer(std::shared_ptr<LaunchObserver> observer);

  StorageFactory& factory() const { return *factory_; }
  const Handle<HostMemory>& host_memory() const { return host_memory_; }
  /// Where new tensors live: the memory of the first backend.
  const Handle<Memory>& home_memory() const { return links_.front()->memory; }

  void set_seed(uint64_t seed);
  Seed next_seed();

 private:
  Link& link_for(const BackendEntry& entry, const ContextState* lender);
  /// Opens the chain and the routes, and takes the optional backends that are unavailable off them.
  void open_backends(const ContextState* lender);
  void choose_candidates();
  void choose_direct_links();

  Registry registry_;
  std::shared_ptr<MemoryCounters> counters_;
  std::shared_ptr<Host> host_;
  Handle<HostMemory> host_memory_;
  std::shared_ptr<StorageFactory> factory_;
  std::shared_ptr<LaunchObserver> observer_;
  std::vector<std::shared_ptr<Link>> links_;
  Handle<ContextState> on_host_;
  std::array<std::vector<Link*>, FERRULE_OP_COUNT> candidates_;
  std::array<Link*, FERRULE_OP_COUNT> direct_links_{};
  std::array<Traffic, FERRULE_OP_COUNT> fallback_transfers_;
  bool strict_;
  bool profiled_;
  Seed next_seed_;
};

}  // namespace ferrule::detail
