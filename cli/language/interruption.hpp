#pragma once

#include <csignal>

namespace ferrule::cli {

/// While it lives, the first Ctrl-C is only noted, and a second one ends the program.
class CatchInterrupt {
 public:
  CatchInterrupt();
  ~CatchInterrupt();
  CatchInterrupt(const CatchInterrupt&) = delete;
  CatchInterrupt& operator=(const CatchInterrupt&) = delete;

  static bool happened();

 private:
  struct sigaction previous_{};
};

}  // namespace ferrule::cli
