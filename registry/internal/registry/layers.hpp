#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/private_api.hpp"
#include "ferrule/registry.hpp"

namespace ferrule::registry {

/// A backend's name and the "file:line" that used it. A later layer may be the one to define it.
struct NameUse {
  std::string name;
  std::string origin;
};

/// The files read so far, merged. A backend has no candidates until some file gives its library.
struct Layers {
  std::filesystem::path installed;
  std::vector<BackendEntry> backends;
  std::vector<NameUse> chain;
  std::map<std::string, NameUse> routes;
  int threads = 0;
};

/// Lays one file, given by its absolute path, over the ones before.
FERRULE_PRIVATE_API void read_layer(const std::filesystem::path& file, Layers& layers);

/// Registry::load, for the installation in the given directory.
Registry load_registry(const std::filesystem::path& installed, const std::filesystem::path& config,
                       const std::vector<std::string>& backends,
                       const std::vector<std::filesystem::path>& drop_ins = {});

}  // namespace ferrule::registry
