#include "invocation.hpp"

#include <fmt/core.h>

#include "ferrule/registry.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

constexpr int64_t kMaxThreads = 1024;

void state_backends(const Context& context, const Registry& registry) {
  std::vector<std::string> chain;
  for (const BackendInfo& backend : context.backends()) {
    if (chain.size() == registry.chain.size()) break;  // The rest serve routes alone.
    chain.push_back(backend.target.empty() ? backend.name
                                           : fmt::format("{} ({})", backend.name, backend.target));
  }
  std::string routes;
  for (const auto& [op, backend] : registry.routes)
    routes += fmt::format("; {} on {}", op, backend);
  fmt::print(stderr, "backend: {}{}; {} thread{}\n", join(chain, ", then "), routes,
             context.threads(), context.threads() == 1 ? "" : "s");
}

void report_fallbacks(const Context& context) {
  for (const OpStatistics& entry : context.op_statistics()) {
    if (entry.fallbacks == 0) continue;
    fmt::print(stderr, "fallback: {} ran on {} in {} call{}\n", entry.op, entry.backend,
               entry.fallbacks, entry.fallbacks == 1 ? "" : "s");
  }
}

}  // namespace

void Invocation::declare(Options& options) {
  options.path("--config", config_, "A registry file, in place of $FERRULE_CONFIG");
  options.names("--backend", backends_, "The chain: registered names or paths of libraries");
  options.flag("--strict", strict_, "Fail rather than fall back to a later backend");
  options.integer("--threads", threads_, "Threads to use (default: as the registry says)",
                  {.max = kMaxThreads});
  options.flag("--json", json_, "Print results as JSON");
}

Registry Invocation::registry() const { return Registry::load(config_, backends_); }

Context Invocation::open(const Registry& registry) const {
  return Context::from_registry(registry,
                                {.threads = static_cast<int>(threads_), .strict = strict_});
}

const Context& Invocation::context() {
  if (!context_) {
    const Registry loaded = registry();
    context_ = open(loaded);
    state_backends(*context_, loaded);
  }
  return *context_;
}

void Invocation::report() const {
  if (context_) report_fallbacks(*context_);
}

}  // namespace ferrule::cli
