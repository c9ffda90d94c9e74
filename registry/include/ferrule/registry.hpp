#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "ferrule/error.hpp"

#pragma GCC visibility push(default)
namespace ferrule {

/// A backend that the registry knows. Nothing is loaded yet.
struct BackendEntry {
  std::string name;
  /// Absolute paths to try, in order: one for a path, several for a bare name.
  std::vector<std::filesystem::path> candidates;
  /// Handed to the plugin, which rejects unknown keys.
  std::map<std::string, std::string> options;
  /// "file:line" of the latest layer that set the library or an option, for messages.
  std::string origin;
  /// A context leaves it out, with a note, if it is unavailable and another backend remains.
  bool optional = false;
};

/// This machine lacks a backend's device, its driver or a library that it needs. For an optional
/// backend, that may be the plugin itself.
class UnavailableError : public InputError {
 public:
  UnavailableError(const std::string& backend, const std::string& reason);
  const char* reason() const { return reason_.what(); }

 private:
  std::runtime_error reason_;  // a string whose copies cannot throw
};

/// The merged layers of backend configuration. Change it freely before Context::from_registry.
struct Registry {
  std::vector<BackendEntry> backends;
  /// Backend names. The first that accepts a call runs it.
  std::vector<std::string> chain;
  /// From an op's name to the backend that is tried before the chain.
  std::map<std::string, std::string> routes;
  /// 0: the CPUs that this process may use.
  int threads = 0;

  /// Reads, each overriding the ones before: the installed backends.toml, backends.d/ beside it,
  /// $FERRULE_DROP_INS, $XDG_CONFIG_HOME/ferrule/backends.toml, `config` or else $FERRULE_CONFIG,
  /// and $FERRULE_BACKEND. Then `chosen`, unless it is empty, goes to set_chain.
  static Registry load(const std::filesystem::path& config = {},
                       const std::vector<std::string>& chosen = {});
  /// The same, with further files just before those of $FERRULE_DROP_INS.
  static Registry load(const std::filesystem::path& config, const std::vector<std::string>& chosen,
                       const std::vector<std::filesystem::path>& drop_ins);

  /// Each item is a registered name, or a library's path, which gets an entry of its own. A backend
  /// that is asked for in this way is no longer optional.
  void set_chain(const std::vector<std::string>& names_or_paths);
  /// A copy whose chain is this one backend, with no routes. An optional one stays so, and its
  /// missing library then makes it unavailable.
  Registry alone(const std::string& name_or_path) const;

  /// An unknown name is an error that gives the nearest spelling.
  const BackendEntry& backend(const std::string& name) const;
  BackendEntry& backend(const std::string& name);
};

}  // namespace ferrule
#pragma GCC visibility pop
