#include "registry/locations.hpp"

#include <dlfcn.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstdlib>

#include "base/refuse.hpp"
#include "base/text.hpp"

namespace ferrule::registry {
namespace {

namespace fs = std::filesystem;

fs::path own_binary() {
  static const char anchor = 0;
  Dl_info own{};
  Dl_info program{};
  dladdr(&anchor, &own);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel hands the address over as an integer.
  dladdr(reinterpret_cast<const void*>(getauxval(AT_PHDR)), &program);
  // For the program itself dladdr gives argv[0], which need not be a path.
  const bool in_program = own.dli_fname == nullptr || own.dli_fbase == program.dli_fbase;
  const fs::path named = in_program ? "/proc/self/exe" : own.dli_fname;
  std::error_code error;
  const fs::path resolved = fs::canonical(named, error);
  return error ? fs::absolute(named, error) : resolved;
}

// The loader may know this library by a relative path, so look before the program can move.
[[gnu::constructor]] void locate_installation() { installed_directory(); }

std::vector<std::string> file_names(const std::string& bare_name) {
  const bool has_suffix = bare_name.ends_with(".so") || bare_name.find(".so.") != std::string::npos;
  const std::string name = has_suffix ? bare_name : bare_name + ".so";
  // "libx.so" is a whole file name, but "liberty" may still lack its prefix.
  if (has_suffix && name.starts_with("lib")) return {name};
  return {name, "lib" + name};
}

std::vector<fs::path> standard_library_directories() {
  std::vector<fs::path> directories;
  for (const std::string& entry : split_text(environment("LD_LIBRARY_PATH"), ':')) {
    // An empty or relative entry would search the current directory.
    if (entry.starts_with('/')) directories.emplace_back(entry);
  }
  directories.insert(directories.end(), {"/usr/local/lib", "/usr/lib/" FERRULE_LIBRARY_ARCHITECTURE,
                                         "/usr/lib64", "/usr/lib"});
  return directories;
}

}  // namespace

std::string environment(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

const fs::path& installed_directory() {
  static const fs::path directory = own_binary().parent_path() / "ferrule";
  return directory;
}

fs::path user_registry_file() {
  // The XDG specification says to ignore a relative path.
  fs::path directory = environment("XDG_CONFIG_HOME");
  if (!directory.is_absolute()) directory = fs::path(environment("HOME")) / ".config";
  return directory.is_absolute() ? directory / "ferrule/backends.toml" : fs::path();
}

fs::path resolve_path(const fs::path& path, const fs::path& base) {
  fs::path full = base / path;
  if (path.native().starts_with("~/")) {
    const std::string home = environment("HOME");
    if (!home.starts_with('/')) {
      refuse("cannot expand {}: $HOME is not an absolute path", path.string());
    }
    full = home + path.native().substr(1);
  }
  std::error_code error;
  full = fs::absolute(full, error);
  if (error) refuse("cannot resolve {}: {}", path.string(), error.message());

  // After a link, ".." means something that only the file system knows.
  const auto is_parent = [](const fs::path& part) { return part == ".."; };
  if (std::none_of(full.begin(), full.end(), is_parent)) return full.lexically_normal();
  const fs::path directory = fs::canonical(full.parent_path(), error);
  return error ? full : directory / full.filename();
}

bool is_library_path(std::string_view item) {
  return item.find('/') != std::string_view::npos || item.ends_with(".so");
}

std::vector<fs::path> library_candidates(const std::string& library, const fs::path& base,
                                         const fs::path& installed) {
  if (library.find('/') != std::string::npos) return {resolve_path(library, base)};

  std::vector<fs::path> directories = standard_library_directories();
  directories.insert(directories.begin(), {base, installed});
  std::vector<fs::path> candidates;
  for (const fs::path& directory : directories) {
    for (const std::string& name : file_names(library)) {
      const fs::path candidate = resolve_path(name, directory);
      if (std::ranges::count(candidates, candidate) == 0) candidates.push_back(candidate);
    }
  }
  return candidates;
}

}  // namespace ferrule::registry
