#pragma once

#include <memory>

#include "invocation.hpp"
#include "options.hpp"

namespace ferrule::cli {

enum class ExitStatus { success = 0, failure = 1, bad_input = 2 };

/// A subcommand. commands/NAME.cpp defines `std::unique_ptr<Command> NAME_command()`, and one line
/// in main.cpp lists it.
class Command {
 public:
  virtual ~Command() = default;

  virtual std::string summary() const = 0;
  /// The common flags that have no effect on it. A user who gives one is told so.
  virtual Flags unused_flags() const { return {}; }
  /// Binds the command's own options to its members.
  virtual void declare(Options& /*options*/) {}
  /// An InputError ends the program with bad_input, and any other exception with failure.
  virtual ExitStatus run(Invocation& invocation) = 0;
};

}  // namespace ferrule::cli
