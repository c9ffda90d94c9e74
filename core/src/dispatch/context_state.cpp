#include "dispatch/context_state.hpp"

#include "base/machine.hpp"
#include "base/ranges.hpp"
#include "base/refuse.hpp"
#include "device/device_memory.hpp"
#include "dispatch/log.hpp"
#include "dispatch/op.hpp"
#include "registry/layers.hpp"
#include "registry/locations.hpp"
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

std::shared_ptr<Link> link_named_in(const std::vector<std::shared_ptr<Link>>& links,
                                    const std::string& name) {
  const auto found =
      std::ranges::find_if(links, [&](const auto& link) { return link->backend->name() == name; });
  return found != links.end() ? *found : nullptr;
}

/// The registry's own entries, with their options, come before the installed ones.
void take_installed_chain(Registry& target) {
  registry::Layers layers{.installed = registry::installed_directory()};
  registry::read_layer(layers.installed / "backends.toml", layers);
  target.backends.insert(target.backends.end(), layers.backends.begin(), layers.backends.end());
  target.chain = map_to_vector(layers.chain, &registry::NameUse::name);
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

ContextState::ContextState(Registry registry, const ContextOptions& options,
                           const ContextState* lender)
    : registry_(std::move(registry)),
      counters_(lender != nullptr ? lender->counters_ : std::make_shared<MemoryCounters>()),
      host_(lender != nullptr ? lender->host_
                              : std::make_shared<Host>(thread_count(registry_, options))),
      host_memory_(lender != nullptr ? lender->host_memory_ : Handle<HostMemory>::make(counters_)),
      factory_(options.factory ? options.factory : std::make_shared<DefaultFactory>()),
      strict_(options.strict),
      profiled_(options.profile) {
  if (registry_.chain.empty()) refuse("registry: the chain is empty; name at least one backend");
  open_backends(lender);
  choose_candidates();
  choose_direct_links();
}

void ContextState::open_backends(const ContextState* lender) {
  std::map<std::string, UnavailableError> left_out;
  const auto is_left_out = [&](const std::string& name) {
    const BackendEntry& entry = registry_.backend(name);
    try {
      if (!left_out.contains(name)) link_for(entry, lender);
    } catch (const UnavailableError& error) {
      if (!entry.optional) throw;
      left_out.emplace(name, error);
    }
    return left_out.contains(name);
  };
  std::vector<std::string> chain;
  for (const std::string& name : registry_.chain) {
    if (!is_left_out(name)) chain.push_back(name);
  }
  if (chain.empty()) throw UnavailableError(left_out.at(registry_.chain.front()));
  registry_.chain = std::move(chain);
  std::erase_if(registry_.routes, [&](const auto& route) {
    registry::op_id(route.first);
    // A shape-only run stays one, whatever the routes say.
    return !home_memory()->holds_bytes() || is_left_out(route.second);
  });
  for (const auto& [name, error] : left_out) {
    note_once(
        fmt::format("the optional backend {} is left out: {}", in_quotes(name), error.reason()));
  }
}

void ContextState::choose_candidates() {
  const auto link_named = [&](const std::string& name) {
    return &link_for(registry_.backend(name), nullptr);
  };
  candidates_.fill(map_to_vector(registry_.chain, link_named));
  for (const auto& [op, name] : registry_.routes) {
    const uint32_t id = registry::op_id(op);
    Link* routed = link_named(name);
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
}

void ContextState::choose_direct_links() {
  for (uint32_t op = 0; op < FERRULE_OP_COUNT; ++op) {
    Link* first = candidates_[op].front();
    direct_links_[op] = !profiled_ && !observer_ && takes_directly(*first, op) ? first : nullptr;
  }
}

void ContextState::set_observer(std::shared_ptr<LaunchObserver> observer) {
  observer_ = std::move(observer);
  choose_direct_links();
  if (on_host_) on_host_->set_observer(observer_);
}

Link& ContextState::link_for(const BackendEntry& entry, const ContextState* lender) {
  if (const auto own = link_named_in(links_, entry.name)) return *own;
  std::shared_ptr<Link> link =
      lender != nullptr ? link_named_in(lender->links_, entry.name) : nullptr;
  if (!link) {
    link = std::make_shared<Link>();
    link->backend = std::make_shared<Backend>(entry, host_);
    link->memory = link->backend->own_memory(counters_);
    if (!link->memory) link->memory = host_memory_;
    if (profiled_ && link->memory->is_device()) as_device(*link->memory).set_profiled();
  }
  return *links_.emplace_back(std::move(link));
}

Handle<ContextState> ContextState::on_host() {
  static std::mutex first_caller;
  const std::scoped_lock making(first_caller);
  if (on_host_) return on_host_;
  Registry registry = registry_;
  const auto has_own_memory = [&](const std::string& name) {
    return !link_named_in(links_, name)->memory->is_host();
  };
  std::erase_if(registry.chain, has_own_memory);
  std::erase_if(registry.routes, [&](const auto& route) { return has_own_memory(route.second); });
  if (registry.chain.empty()) take_installed_chain(registry);
  auto made = Handle<ContextState>::make(
      std::move(registry), ContextOptions{.strict = strict_, .profile = profiled_}, this);
  made->set_observer(observer_);
  const std::scoped_lock lock(host_->mutex());
  on_host_ = made;
  return made;
}

std::vector<Link*> ContextState::counted_links() const {
  std::vector<Link*> all = map_to_vector(links_, [](const auto& link) { return link.get(); });
  if (!on_host_) return all;
  for (const auto& link : on_host_->links_) {
    if (std::ranges::count(links_, link) == 0) all.push_back(link.get());
  }
  return all;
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
