// libFuzzer's entry points. Its own limits are in wall time, which means little on a busy machine,
// so these are in CPU time.
//
//   --seeds=FOLDER     first writes the seeds there
//   --cpu-seconds=N    stops after that long
#include <sys/time.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <ctime>
#include <fstream>

#include "fuzz/harness.hpp"

namespace {

using namespace ferrule;

constexpr time_t kCpuSecondsPerInput = 5;

std::clock_t deadline = 0;

void report_slow_input(int /*signal*/) {
  constexpr std::string_view kMessage = "ERROR: this input took too much CPU time\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  std::abort();
}

void set_cpu_timer(time_t seconds) {
  const itimerval timer{.it_value = {.tv_sec = seconds}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

void write_seeds(const std::filesystem::path& folder) {
  size_t index = 0;
  for (const std::string& seed : fuzz::seeds()) {
    std::ofstream file(folder / ("seed-" + std::to_string(index++)), std::ios::binary);
    fuzz::require(static_cast<bool>(file << seed), "the seeds can be written");
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer names these.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  for (const std::string_view argument : std::span(*arguments, *count)) {
    const std::string value(argument.substr(argument.find('=') + 1));
    if (argument.starts_with("--seeds=")) write_seeds(value);
    if (argument.starts_with("--cpu-seconds=")) deadline = std::stol(value) * CLOCKS_PER_SEC;
  }
  std::signal(SIGPROF, report_slow_input);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  set_cpu_timer(kCpuSecondsPerInput);
  fuzz::accepts({reinterpret_cast<const char*>(data), size});
  set_cpu_timer(0);
  if (deadline != 0 && std::clock() > deadline) {
    deadline = 0;
    std::raise(SIGUSR1);  // Asks libFuzzer to finish.
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
