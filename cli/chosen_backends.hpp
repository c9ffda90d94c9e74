#pragma once

#include "ferrule/registry.hpp"
#include "invocation.hpp"

namespace ferrule::cli {

/// For a command that runs each backend alone: those named, or else those of --backend, or else
/// all.
inline std::vector<std::string> chosen_backends(const std::vector<std::string>& named,
                                                const Invocation& invocation, Registry registry) {
  std::vector<std::string> names = named.empty() ? invocation.backends() : named;
  if (names.empty()) {
    for (const BackendEntry& entry : registry.backends) names.push_back(entry.name);
  }
  // Refuses an unknown name before any backend has run.
  for (const std::string& name : names) registry.set_chain({name});
  return names;
}

}  // namespace ferrule::cli
