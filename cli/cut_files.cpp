#include "cut_files.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>

#include "command.hpp"
#include "ferrule/io.hpp"

namespace ferrule::cli {
namespace {

void on_bus_error(int signal, siginfo_t* fault, void* /*context*/) {
  const char* path = mapped_file_at(fault->si_addr);
  if (path == nullptr) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
    return;
  }
  // Several workers may fault at once.
  static std::atomic_flag reported;
  while (reported.test_and_set()) pause();
  for (const std::string_view part :
       {"\nferrule: ", path,
        ": it was cut short while it was in use, or its disk failed; start again, and to replace "
        "such a file, write a new one and rename it\n"}) {
    if (write(STDERR_FILENO, part.data(), part.size()) < 0) break;
  }
  _exit(static_cast<int>(ExitStatus::bad_input));
}

}  // namespace

void report_cut_files() {
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

}  // namespace ferrule::cli
