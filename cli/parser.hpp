#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "options.hpp"

namespace ferrule::cli {

struct Syntax {
  std::string name;
  std::string summary;
  std::vector<Option> options;
};

struct Program {
  std::string name;
  std::string summary;
  std::string version;
  std::vector<Syntax> commands;
  /// Accepted after any command.
  std::vector<Option> common_options;
};

/// Stores the options' values and returns the chosen command's index, or nothing after printing the
/// help or the version. `arguments` begins with the program's own path. Bad usage is an InputError.
std::optional<size_t> parse(const Program& program, std::span<const char* const> arguments);

}  // namespace ferrule::cli
