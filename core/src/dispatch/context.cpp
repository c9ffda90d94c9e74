#include "ferrule/context.hpp"

#include "base/refuse.hpp"
#include "device/device_memory.hpp"
#include "dispatch/context_state.hpp"
#include "ferrule/tape.hpp"

namespace ferrule {
namespace {

void require_size(std::string_view action, const Shape& shape, DType dtype, size_t bytes) {
  if (bytes == byte_size(shape, dtype)) return;
  if (block_elements(dtype) == 1 && bytes % block_bytes(dtype) == 0) {
    refuse("{}: {}{} needs {} values, but {} were given", action, dtype, shape,
           shape.element_count(), bytes / block_bytes(dtype));
  }
  refuse("{}: {}{} needs {} bytes, but {} were given", action, dtype, shape,
         byte_size(shape, dtype), bytes);
}

}  // namespace

Context Context::open(const ContextOptions& options) {
  return Context(detail::Handle<detail::ContextState>::make(
      Registry::load(options.config, options.chain), options));
}

Context Context::from_registry(const Registry& registry, const ContextOptions& options) {
  if (!options.config.empty()) {
    refuse("from_registry: give either a registry or a config file, not both");
  }
  Registry chosen = registry;
  if (!options.chain.empty()) chosen.set_chain(options.chain);
  return Context(detail::Handle<detail::ContextState>::make(chosen, options));
}

// Whatever ops a factory runs, a tape sees its result as a tensor from outside.

Tensor Context::zeros(const Shape& shape, DType dtype) const {
  return placeholder(shape, dtype, nullptr);
}

Tensor Context::placeholder(const Shape& shape, DType dtype, Deferred values) const {
  const Tape::Pause pause;
  return state_->factory().placeholder(*this, shape, dtype, std::move(values));
}

Tensor Context::ones(const Shape& shape, DType dtype) const {
  const Tape::Pause pause;
  return state_->factory().ones(*this, shape, dtype);
}

Tensor Context::full(const Shape& shape, double value, DType dtype) const {
  const Tape::Pause pause;
  return state_->factory().full(*this, shape, value, dtype);
}

Tensor Context::random(const Shape& shape, const Distribution& distribution, DType dtype) const {
  return random(shape, distribution, next_seed(), dtype);
}

Tensor Context::random(const Shape& shape, const Distribution& distribution, Seed seed,
                       DType dtype) const {
  const Tape::Pause pause;
  return state_->factory().random(*this, shape, distribution, seed, dtype);
}

Tensor Context::from_data(const Shape& shape, DType dtype, std::span<const std::byte> bytes) const {
  require_size("from_data", shape, dtype, bytes.size());
  const Tape::Pause pause;
  return state_->factory().from_data(*this, shape, dtype, bytes);
}

Tensor Context::borrow(const Shape& shape, DType dtype, std::span<std::byte> bytes,
                       std::shared_ptr<void> owner) const {
  require_size("borrow", shape, dtype, bytes.size());
  return state_->factory().borrow(*this, shape, dtype, bytes, std::move(owner));
}

Tensor Context::mapped(const Shape& shape, DType dtype, const std::string& path,
                       uint64_t byte_offset) const {
  return state_->factory().mapped(*this, shape, dtype, path, byte_offset);
}

void Context::set_seed(uint64_t seed) const { state_->set_seed(seed); }
Seed Context::next_seed() const { return state_->next_seed(); }

std::vector<BackendInfo> Context::backends() const {
  std::vector<BackendInfo> backends;
  for (const auto& link : state_->links()) backends.push_back(link->backend->info());
  return backends;
}

int Context::threads() const { return static_cast<int>(state_->host().services().thread_count); }
bool Context::holds_values() const { return state_->home_memory()->holds_bytes(); }

std::vector<OpStatistics> Context::op_statistics() const {
  const std::scoped_lock lock(state_->host().mutex());
  std::vector<OpStatistics> statistics;
  const std::vector<detail::Link*> links = state_->counted_links();
  for (uint32_t op = 0; op < FERRULE_OP_COUNT; ++op) {
    for (const detail::Link* link : links) {
      const detail::OpCounters& counters = link->counters[op];
      if (counters.calls == 0) continue;
      detail::DeviceClock* clock = detail::clock_of(*link->memory);
      statistics.push_back({std::string(registry::op_name(op)), link->backend->name(),
                            counters.calls, counters.fallbacks,
                            clock != nullptr ? clock->seconds_in(op) : counters.seconds,
                            counters.flops});
    }
  }
  return statistics;
}

MemoryStatistics Context::memory_statistics() const {
  const detail::MemoryCounters& counters = state_->host_memory()->counters();
  return {counters.live_bytes, counters.peak_bytes, counters.allocations,
          counters.materialized_placeholders};
}

void Context::reset_peak_bytes() const {
  detail::MemoryCounters& counters = state_->host_memory()->counters();
  counters.peak_bytes = counters.live_bytes.load();
}

void Context::limit_buffer_cache(size_t total_bytes) const {
  state_->host_memory()->limit_cache(total_bytes);
  for (const auto& link : state_->links()) {
    if (link->memory->is_device()) link->memory->limit_cache(total_bytes);
  }
}

void Context::empty_buffer_cache() const {
  state_->host_memory()->empty_cache();
  for (const auto& link : state_->links()) {
    if (link->memory->is_device()) link->memory->empty_cache();
  }
}

}  // namespace ferrule
