#include "training_signals.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string_view>

namespace ferrule::cli::interruption {
namespace {

std::string checkpoint_path;
std::atomic<bool> postponed{false};
std::atomic<int> waiting_signal{0};

std::string_view advice() {
  if (checkpoint_path.empty()) {
    return "\nferrule: interrupted; a run with --out keeps a checkpoint for --resume\n";
  }
  if (access(checkpoint_path.c_str(), F_OK) != 0) {
    return "\nferrule: interrupted, with no checkpoint; --resume would start from the beginning\n";
  }
  return "\nferrule: interrupted; repeat the command with --resume to go on from its checkpoint\n";
}

// Runs in a signal handler, so it may not allocate or use stdio.
void stop(int signal) {
  const std::string_view line = advice();
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void on_signal(int signal) {
  waiting_signal = signal;
  // Ctrl-C also ends a program that reads our output.
  std::signal(SIGPIPE, SIG_IGN);
  if (!postponed) stop(signal);
}

struct Interrupted : std::exception {};

}  // namespace

void watch(const std::string& checkpoint) {
  checkpoint_path = checkpoint;
  struct sigaction action{};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
  // Under nohup, it stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

void postpone() { postponed = true; }

void check() {
  if (waiting_signal != 0) throw Interrupted();
}

ExitStatus run(const std::function<void()>& train) {
  try {
    train();
  } catch (const Interrupted&) {
    stop(waiting_signal);
    return ExitStatus::failure;
  }
  return ExitStatus::success;
}

}  // namespace ferrule::cli::interruption
