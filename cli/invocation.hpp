#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ferrule/context.hpp"
#include "ferrule/registry.hpp"
#include "options.hpp"

namespace ferrule::cli {

using Flags = std::vector<std::string>;

/// What every command shares: the common flags, the context that they describe, and the report at
/// the end of a run.
class Invocation {
 public:
  void declare(Options& options);

  /// Tells standard error which of these flags were given.
  void note_unused(const Flags& flags, const std::string& command) const;

  bool json() const { return json_; }
  bool names_backends() const { return !backends_.empty(); }
  /// As --config gave it; empty if it did not.
  const std::string& config() const { return config_; }
  /// For a command that runs each backend alone: those named, or else those of --backend, or all.
  std::vector<std::string> chosen_backends(std::vector<std::string> named, Registry registry) const;
  /// What `work` gives for one of those. If none was named, one that cannot run on this machine is
  /// skipped with a note.
  template <class Work>
  auto unless_unavailable(const std::vector<std::string>& named, const Work& work) const
      -> std::optional<decltype(work())> {
    try {
      return work();
    } catch (const UnavailableError& error) {
      if (!named.empty() || names_backends()) throw;
      note_skipped(error);
      return std::nullopt;
    }
  }
  /// Reads the registry's layers, with --config and --backend.
  Registry registry() const;
  /// A new context on this registry, with the remaining common flags.
  Context open(const Registry& registry) const;
  /// The run's context. The first call opens it, and states its backends on standard error.
  const Context& context();

  /// Tells standard error what the run's context did, if it was opened.
  void report() const;

 private:
  static void note_skipped(const UnavailableError& error);

  std::string config_;
  std::vector<std::string> backends_;
  int64_t threads_ = 0;
  bool strict_ = false;
  bool verify_ = false;
  bool profile_ = false;
  bool json_ = false;
  std::optional<Context> context_;
};

}  // namespace ferrule::cli
