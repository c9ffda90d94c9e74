#pragma once

#include <cstdlib>
#include <optional>
#include <string>
#include <vector>

#include "ferrule/error.hpp"
#include "registry/layers.hpp"
#include "support/errors.hpp"
#include "support/files.hpp"

namespace ferrule::test {

using Names = std::vector<std::string>;

/// Sets a variable, or unsets it when given null, until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) before_ = before;
    assign(value);
  }
  ~ScopedVariable() { assign(before_ ? before_->c_str() : nullptr); }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;

 private:
  void assign(const char* value) const {
    if (value != nullptr) {
      setenv(name_, value, 1);
    } else {
      unsetenv(name_);
    }
  }

  const char* name_;
  std::optional<std::string> before_;
};

/// The shipped registry file in a scratch folder. `elsewhere/` in it is the current directory.
struct Installation {
  Installation() {
    folder.write(installed / "backends.toml", read_file(source_dir() / "registry/backends.toml"));
    std::filesystem::create_directory(root / "elsewhere");
    std::filesystem::current_path(root / "elsewhere");
  }
  ~Installation() {
    std::error_code ignored;
    std::filesystem::current_path(first_directory, ignored);
  }
  Installation(const Installation&) = delete;
  Installation& operator=(const Installation&) = delete;

  Registry load(const std::filesystem::path& config = {}, const Names& backends = {}) const {
    return registry::load_registry(installed, config, backends);
  }

  /// Loads with `text` as the named file, my.toml.
  Registry load_text(std::string_view text, const Names& backends = {}) const {
    return load(folder.write(root / "my.toml", text), backends);
  }

  TempDir folder;
  std::filesystem::path first_directory = std::filesystem::current_path();
  std::filesystem::path root = std::filesystem::canonical(folder.path());
  std::filesystem::path installed = root / "lib/ferrule";
};

}  // namespace ferrule::test
