#include "dispatch/context_state.hpp"

#include "base/machine.hpp"
#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "device/device_memory.hpp"
#include "dispatch/op.hpp"
#include "storage/factory.hpp"

namespace ferrule::detail {
namespace {

int thread_count(const Registry& registry, const ContextOptions& options) {
  const int asked = options.threads != 0 ? options.threads : registry.threads;
  if (asked < 0 || asked > kMaxThreads) {
    refuse("threads: {} is not between 1 and {}", asked, kMaxThreads);
  }
  return asked != 0 ? asked : usable_cpus();
}

bool takes_directly(const Link& link, uint32_t op) {
  const auto is_known = [&](const AttributeField& field) {
    return field.since_minor <= link.backend->descriptor().abi_minor;
  };
  return link.backend->kernel(op) != nullptr && link.memory->is_host() &&
         std::ranges::all_of(slot_definition(op).attributes, is_known);
}

}  // namespace

Link::~Link() {
  resize_workspace(0);
  if (memory && memory->is_device()) as_device(*memory).drop_caches();
}

void Link::grow_workspace(size_t bytes) {
  // Attention may want a little more for each token, and a device is slow to allocate.
  constexpr size_t kMostSpareBytes = size_t{16} << 20;
  const size_t roomy = workspace_bytes + std::min(workspace_bytes, kMostSpareBytes);
  if (memory->is_device() && bytes < roomy) {
    resize_workspace(0);
    if (const std::optional<void*> buffer = as_device(*memory).allocate_if_free(roomy)) {
      workspace = *buffer;
      workspace_bytes = roomy;
      return;
    }
  }
  resize_workspace(bytes);
}

void Link::resize_workspace(size_t bytes) {
  if (workspace_bytes != 0) memory->release(workspace, workspace_bytes);
  workspace = nullptr;  // in case the allocation fails
  workspace_bytes = 0;
  if (bytes != 0) workspace = memory->allocate(bytes);
  workspace_bytes = bytes;
}

ContextState::ContextState(const Registry& registry, const ContextOptions& options)
    : host_(std::make_shared<Host>(thread_count(registry, options))),
      factory_(options.factory ? options.factory : std::make_shared<DefaultFactory>()),
      strict_(options.strict),
      profiled_(options.profile) {
  if (registry.chain.empty()) refuse("registry: the chain is empty; name at least one backend");
  const auto counters = std::make_shared<MemoryCounters>();
  host_memory_ = Handle<HostMemory>::make(counters);

  candidates_.fill(map_to_vector(registry.chain, [&](const std::string& name) {
    return &link_for(registry.backend(name), counters);
  }));

  for (const auto& [op, name] : registry.routes) {
    const uint32_t id = registry::op_id(op);
    // A shape-only run stays one, whatever the routes say.
    if (!home_memory()->holds_bytes()) continue;
    Link* routed = &link_for(registry.backend(name), counters);
    if (routed->backend->kernel(id) == nullptr) {
      refuse("route: {} is sent to backend {}, which lacks that op", op, in_quotes(name));
    }
    std::erase(candidates_[id], routed);
    candidates_[id].insert(candidates_[id].begin(), routed);
  }
  for (const auto& link : links_) {
    if (home_memory()->holds_bytes() && !link->memory->holds_bytes()) {
      refuse("registry: backend {} computes no values, so it can only come first in a chain",
             in_quotes(link->backend->name()));
    }
  }
  if (strict_) {
    for (std::vector<Link*>& links : candidates_) links.resize(1);
  }
  for (uint32_t op = 0; op < FERRULE_OP_COUNT; ++op) {
    Link* first = candidates_[op].front();
    if (!profiled_ && takes_directly(*first, op)) direct_links_[op] = first;
  }
}

void ContextState::set_observer(std::shared_ptr<LaunchObserver> observer) {
  observer_ = std::move(observer);
  direct_links_.fill(nullptr);
}

Link& ContextState::link_for(const BackendEntry& entry,
                             const std::shared_ptr<MemoryCounters>& counters) {
  for (const auto& link : links_) {
    if (link->backend->name() == entry.name) return *link;
  }
  Link& link = *links_.emplace_back(std::make_unique<Link>());
  link.backend = std::make_shared<Backend>(entry, host_);
  link.memory = link.backend->own_memory(counters);
  if (!link.memory) link.memory = host_memory_;
  if (profiled_ && link.memory->is_device()) as_device(*link.memory).set_profiled();
  return link;
}

void ContextState::set_seed(uint64_t seed) {
  const std::scoped_lock lock(host_->mutex());
  next_seed_ = {.value = seed};
}

Seed ContextState::next_seed() {
  const std::scoped_lock lock(host_->mutex());
  return {next_seed_.value, next_seed_.stream++};
}

}  // namespace ferrule::detail
