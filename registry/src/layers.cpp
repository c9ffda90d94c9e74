#include "registry/layers.hpp"

#include <set>

#include "base/refuse.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "registry/locations.hpp"

namespace ferrule::registry {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> files_in(const fs::path& directory) {
  std::set<fs::path> files;
  if (!is_present(directory)) return files;
  try {
    for (const fs::path& file : fs::directory_iterator(directory)) {
      // Hidden files are editors' locks and other systems' metadata.
      const bool hidden = file.filename().native().starts_with('.');
      if (ascii_lower(file.extension().native()) == ".toml" && !hidden) files.insert(file);
    }
  } catch (const fs::filesystem_error& error) {
    refuse("cannot list {}: {}", directory.string(), error.code().message());
  }
  return files;
}

Layers read_layers(const fs::path& installed, const fs::path& config,
                   const std::vector<fs::path>& drop_ins) {
  Layers layers{.installed = installed};
  const auto read_if_present = [&](const fs::path& file) {
    // A pipe that nobody named has no writer, and would be waited on for ever.
    if (std::error_code ignored; fs::is_fifo(file, ignored)) {
      refuse("cannot read the registry file {}: it is a pipe", file.string());
    }
    if (is_present(file)) read_layer(file, layers);
  };
  read_if_present(installed / "backends.toml");
  for (const fs::path& file : files_in(installed / "backends.d")) read_if_present(file);
  for (const fs::path& file : drop_ins) read_layer(resolve_path(file), layers);
  for (const std::string& file : split_text(environment("FERRULE_DROP_INS"), ':')) {
    if (!file.empty()) blame("$FERRULE_DROP_INS", [&] { read_layer(resolve_path(file), layers); });
  }
  read_if_present(user_registry_file());
  if (!config.empty()) {
    read_layer(resolve_path(config), layers);
  } else if (const std::string named = environment("FERRULE_CONFIG"); !named.empty()) {
    blame("$FERRULE_CONFIG", [&] { read_layer(resolve_path(named), layers); });
  }
  return layers;
}

// A table that no file gave a library is most likely a misspelling of one that has it. An
// optional one's package may not be installed.
void require_libraries(const std::vector<BackendEntry>& backends) {
  std::vector<std::string> defined;
  for (const BackendEntry& entry : backends) {
    if (!entry.candidates.empty()) defined.push_back(entry.name);
  }
  for (const BackendEntry& entry : backends) {
    if (!entry.candidates.empty() || entry.optional) continue;
    refuse("{}: {}; a new backend needs a \"library\" key", entry.origin,
           unknown_name("backend", entry.name, defined));
  }
}

std::vector<std::string> comma_separated(std::string_view text) {
  std::vector<std::string> items = split_text(text, ',');
  for (std::string& item : items) {
    item.erase(0, item.find_first_not_of(" \t"));
    item.erase(item.find_last_not_of(" \t") + 1);
  }
  return items;
}

Registry resolve_names(const Layers& layers, const std::vector<std::string>& backends) {
  require_libraries(layers.backends);
  Registry result{.backends = layers.backends, .threads = layers.threads};
  const auto known = [&](const NameUse& use) {
    return blame(use.origin, [&] { return result.backend(use.name).name; });
  };
  for (const auto& [op, use] : layers.routes) result.routes[op] = known(use);

  if (!backends.empty()) {
    result.set_chain(backends);
  } else if (const std::string named = environment("FERRULE_BACKEND"); !named.empty()) {
    blame("$FERRULE_BACKEND", [&] { result.set_chain(comma_separated(named)); });
  } else {
    for (const NameUse& use : layers.chain) result.chain.push_back(known(use));
  }
  if (result.chain.empty()) refuse("no registry file sets a chain of backends");
  return result;
}

}  // namespace

Registry load_registry(const fs::path& installed, const fs::path& config,
                       const std::vector<std::string>& backends,
                       const std::vector<fs::path>& drop_ins) {
  const Layers layers = read_layers(installed, config, drop_ins);
  try {
    return resolve_names(layers, backends);
  } catch (const InputError& error) {
    // A program may bring all of its own backends, so this file is missed only when a name is.
    const fs::path file = installed / "backends.toml";
    if (is_present(file)) throw;
    refuse("{}; the installed registry {} is missing", error.what(), file.string());
  }
}

}  // namespace ferrule::registry
