#include "ferrule/registry.hpp"

#include <algorithm>
#include <utility>

#include "base/refuse.hpp"
#include "registry/layers.hpp"
#include "registry/locations.hpp"

namespace ferrule {
namespace {

size_t index_of(const std::vector<BackendEntry>& backends, const std::string& name) {
  std::vector<std::string> names;
  for (const BackendEntry& entry : backends) {
    if (entry.name == name) return names.size();
    names.push_back(entry.name);
  }
  throw InputError(unknown_name("backend", name, names));
}

// The absolute path serves as the name, since no file can register a name with a slash.
std::string register_path(std::vector<BackendEntry>& backends, const std::string& path) {
  std::string name = registry::resolve_path(path);
  if (std::ranges::count(backends, name, &BackendEntry::name) == 0) {
    backends.push_back({.name = name, .candidates = {name}});
  }
  return name;
}

}  // namespace

UnavailableError::UnavailableError(const std::string& backend, const std::string& reason)
    : InputError(fmt::format("backend {} is unavailable: {}; `ferrule backends` lists the others",
                             in_quotes(backend), reason)),
      reason_(reason) {}

Registry Registry::load(const std::filesystem::path& config,
                        const std::vector<std::string>& chosen) {
  return load(config, chosen, {});
}

Registry Registry::load(const std::filesystem::path& config, const std::vector<std::string>& chosen,
                        const std::vector<std::filesystem::path>& drop_ins) {
  return registry::load_registry(registry::installed_directory(), config, chosen, drop_ins);
}

void Registry::set_chain(const std::vector<std::string>& names_or_paths) {
  if (names_or_paths.empty()) refuse("the chain is empty; name at least one backend");
  // Built aside, so that an error changes nothing.
  std::vector<BackendEntry> entries = backends;
  std::vector<std::string> names;
  for (const std::string& item : names_or_paths) {
    if (item.empty()) refuse("the chain has an empty name; look for a stray comma");
    std::string name =
        registry::is_library_path(item) ? register_path(entries, item) : backend(item).name;
    if (std::ranges::count(names, name) != 0) refuse("the chain names {} twice", in_quotes(name));
    names.push_back(std::move(name));
  }
  if (entries.size() != backends.size()) backends = std::move(entries);
  chain = std::move(names);
  for (const std::string& name : chain) backend(name).optional = false;
}

Registry Registry::alone(const std::string& name_or_path) const {
  Registry result = *this;
  result.routes.clear();
  if (std::ranges::count(backends, name_or_path, &BackendEntry::name) != 0) {
    result.chain = {name_or_path};
  } else {
    result.set_chain({name_or_path});
  }
  return result;
}

const BackendEntry& Registry::backend(const std::string& name) const {
  return backends[index_of(backends, name)];
}

BackendEntry& Registry::backend(const std::string& name) {
  return backends[index_of(backends, name)];
}

}  // namespace ferrule
