#include "registry/loader.hpp"

#include <algorithm>
#include <boost/dll/shared_library.hpp>
#include <cstddef>
#include <cstring>
#include <mutex>
#include <set>

#include "base/refuse.hpp"
#include "base/text_file.hpp"
#include "registry/library_file.hpp"
#include "registry/locations.hpp"

namespace ferrule::registry {
namespace {

namespace dll = boost::dll;
namespace fs = std::filesystem;

/// The plugin, or a library that it needs, is not on this machine.
class MissingLibrary : public Error {
 public:
  using Error::Error;
};

// The first that exists is the one: a later candidate never stands in for a broken file.
fs::path find_library(const BackendEntry& entry) {
  const auto report_missing = [&](const std::string& reason) {
    if (entry.optional) throw MissingLibrary(reason);
    throw InputError(reason);
  };
  if (entry.candidates.empty()) {
    report_missing("it names no library; is its package installed, and its name spelled right?");
  }
  std::string tried;
  for (const fs::path& candidate : entry.candidates) {
    if (is_present(candidate)) return resolve_path(candidate);
    tried += (tried.empty() ? "" : ", ") + candidate.string();
    std::error_code error;
    if (!fs::exists(candidate, error) && error) tried += " (" + error.message() + ")";
  }
  report_missing("library not found; tried " + tried);
  return {};
}

dll::shared_library open_library(const fs::path& path) {
  try {
    // With lazy binding, an unresolved import would end the process at its first use.
    return dll::shared_library(path, dll::load_mode::rtld_now | dll::load_mode::rtld_local);
  } catch (const std::system_error& error) {
    // Boost's error code means nothing, so keep only the loader's own words.
    constexpr std::string_view kBefore = "(dlerror system message: ";
    std::string text = error.what();
    const size_t start = text.find(kBefore);
    const size_t end = text.rfind("): ");
    if (start != std::string::npos && end != std::string::npos && start < end) {
      text = text.substr(0, end).substr(start + kBefore.size());
    }
    text = "the system's loader refused it: " + text;
    // The plugin's own file is there, so this is about one that it needs.
    if (text.ends_with(std::generic_category().message(ENOENT))) throw MissingLibrary(text);
    throw InputError(text);
  }
}

void keep_loaded(const dll::shared_library& library) {
  static std::mutex mutex;
  // Never destroyed: a static object's destructor may still call into a plugin.
  static auto* const libraries = new std::set<dll::shared_library>;
  const std::scoped_lock lock(mutex);
  libraries->insert(library);
}

// Older plugins have shorter tables and newer ones longer; a slot is taken whole or not at all.
template <class Table>
Table copy_table(const Table* theirs) {
  const size_t whole_slots = theirs->struct_size - (theirs->struct_size % sizeof(void*));
  Table ours{};
  std::memcpy(&ours, theirs, std::min(whole_slots, sizeof ours));
  ours.struct_size = sizeof ours;
  return ours;
}

FerrulePlugin read_descriptor(const dll::shared_library& library) {
  if (!library.has(FERRULE_PLUGIN_ENTRY_NAME)) {
    throw InputError("it is not a Ferrule plugin: it does not export " FERRULE_PLUGIN_ENTRY_NAME);
  }
  const FerrulePlugin* theirs = library.get<decltype(ferrule_plugin_entry)>(
      FERRULE_PLUGIN_ENTRY_NAME)(FERRULE_ABI_MAJOR, FERRULE_ABI_MINOR);
  if (theirs == nullptr) throw InputError(FERRULE_PLUGIN_ENTRY_NAME " returned no descriptor");
  if (theirs->abi_major != FERRULE_ABI_MAJOR) {
    refuse(
        "it was built for ABI version {}.{}, but this Ferrule has {}.{}; rebuild it with this "
        "Ferrule's plugin.h",
        theirs->abi_major, theirs->abi_minor, FERRULE_ABI_MAJOR, FERRULE_ABI_MINOR);
  }
  if (theirs->struct_size < offsetof(FerrulePlugin, create)) {
    refuse("its descriptor's struct_size is {}; set it to sizeof(FerrulePlugin)",
           theirs->struct_size);
  }
  FerrulePlugin ours = copy_table(theirs);
  if (ours.name == nullptr || *ours.name == '\0') refuse("its descriptor has no name");
  if (ours.ops == nullptr) refuse("its descriptor has no ops table");
  if (ours.supports == nullptr) refuse("its descriptor has no supports function");
  if (ours.version == nullptr) ours.version = "unknown";
  return ours;
}

std::array<FerruleKernel, FERRULE_OP_COUNT> read_kernels(const FerruleTensorOps* theirs) {
  // Left at zero, it would hide every op and send all work to the next backend.
  if (theirs->struct_size < sizeof(void*)) {
    refuse("its ops table's struct_size is {}; set it to sizeof(FerruleTensorOps)",
           theirs->struct_size);
  }
  const FerruleTensorOps ours = copy_table(theirs);
#define FERRULE_OP_KERNEL(name, NAME, Attrs) ours.name,
  return {FERRULE_OPS(FERRULE_OP_KERNEL)};
#undef FERRULE_OP_KERNEL
}

Plugin load_library(const fs::path& path) {
  check_library_file(path);
  const dll::shared_library library = open_library(path);
  Plugin plugin{.library = path, .descriptor = read_descriptor(library)};
  plugin.kernels = read_kernels(plugin.descriptor.ops);
  keep_loaded(library);
  return plugin;
}

}  // namespace

Plugin load_plugin(const BackendEntry& entry) try {
  std::string subject = "cannot load backend " + in_quotes(entry.name);
  if (!entry.origin.empty()) subject += " (" + entry.origin + ")";
  const fs::path path = blame(subject, [&] { return find_library(entry); });
  if (path != entry.name) subject += " from " + path.string();
  return blame(subject, [&] { return load_library(path); });
} catch (const MissingLibrary& missing) {
  throw UnavailableError(entry.name, missing.what());
}

}  // namespace ferrule::registry
