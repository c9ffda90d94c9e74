#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

namespace ferrule::test {

/// The built `ferrule` program on a terminal of its own, which does not echo.
class Terminal {
 public:
  explicit Terminal(std::vector<std::string> arguments);
  /// Kills the program if it still runs.
  ~Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;

  void type(std::string_view keys) const;
  /// Takes what is shown, up to and including `part`. The test fails if the program ends first.
  std::string read_through(std::string_view part);
  /// Takes all that is shown until the program ends.
  std::string read_to_end();
  /// Waits for the exit status, or 128 plus the signal that ended the program.
  int status();

 private:
  bool read_more();

  int screen_ = -1;
  pid_t child_ = 0;
  std::string unread_;
};

}  // namespace ferrule::test
