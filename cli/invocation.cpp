#include "invocation.hpp"

#include <algorithm>
#include <map>

#include "backends/profile.hpp"
#include "base/machine.hpp"
#include "ferrule/conformance.hpp"
#include "ferrule/hardware.hpp"
#include "ferrule/registry.hpp"
#include "standard_streams.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

void state_backends(const Context& context, const Registry& registry) {
  const std::vector<BackendInfo> backends = context.backends();
  std::vector<std::string> chain;
  for (const BackendInfo& backend : backends) {
    if (std::ranges::count(registry.chain, backend.name) == 0) continue;  // It serves a route.
    chain.push_back(backend.target.empty() ? backend.name
                                           : fmt::format("{} ({})", backend.name, backend.target));
  }
  std::string routes;
  for (const auto& [op, name] : registry.routes) {
    if (!registry.backend(name).optional ||
        std::ranges::count(backends, name, &BackendInfo::name) != 0) {
      routes += fmt::format("; {} on {}", op, name);
    }
  }
  tell("backend: {}; {}\n", printable(join(chain, ", then ") + routes),
       counted(context.threads(), "thread"));
}

void report_fallbacks(const Context& context) {
  for (const OpStatistics& entry : context.op_statistics()) {
    if (entry.fallbacks == 0) continue;
    tell("fallback: {} ran on {} in {}\n", entry.op, printable(entry.backend),
         counted(entry.fallbacks, "call"));
  }
}

}  // namespace

void Invocation::declare(Options& options) {
  options.path("--config", config_, "A registry file, in place of $FERRULE_CONFIG");
  options.names("--backend", backends_, "The chain: registered names or paths of libraries");
  options.flag("--strict", strict_, "Fail rather than fall back to a later backend");
  options.integer("--threads", threads_, "Threads to use (default: as the registry says)",
                  {.max = kMaxThreads});
  options.flag("--verify", verify_, "Check each call against the reference backend");
  options.flag("--profile", profile_, "Show each op's backend, calls, fallbacks and time");
  options.flag("--json", json_, "Print results as JSON");
}

void Invocation::note_unused(const Flags& flags, const std::string& command) const {
  const std::map<std::string, bool> given{
      {"--config", !config_.empty()}, {"--backend", !backends_.empty()},
      {"--strict", strict_},          {"--threads", threads_ != 0},
      {"--verify", verify_},          {"--profile", profile_}};
  for (const std::string& flag : flags) {
    if (given.at(flag)) tell("note: {} has no effect on `{}`\n", flag, command);
  }
}

Registry Invocation::registry() const { return Registry::load(config_, backends_); }

std::vector<std::string> Invocation::chosen_backends(std::vector<std::string> named,
                                                     Registry registry) const {
  if (named.empty()) named = backends_;
  if (named.empty()) named = map_to_vector(registry.backends, &BackendEntry::name);
  // Refuses an unknown name before any backend has run.
  for (const std::string& name : named) registry.set_chain({name});
  return named;
}

void Invocation::note_skipped(const UnavailableError& error) {
  tell("note: skipped, since {}\n", printable(error.what()));
}

Context Invocation::open(const Registry& registry) const {
  return Context::from_registry(
      registry, {.threads = static_cast<int>(threads_), .strict = strict_, .profile = profile_});
}

const Context& Invocation::context() {
  if (!context_) {
    const Registry loaded = registry();
    context_ = open(loaded);
    state_backends(*context_, loaded);
    if (verify_) {
      if (device_of(*context_)) tell("verify: first trying the device's copies and queue\n");
      conformance::verify(*context_);
    }
  }
  return *context_;
}

void Invocation::report() const {
  if (!context_) return;
  if (profile_) {
    report_profile(*context_);
  } else {
    report_fallbacks(*context_);
  }
  if (verify_) tell("verify: every call agreed with the reference backend\n");
}

}  // namespace ferrule::cli
