#include "runner/trace.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace ferrule::conformance::runner {
namespace {

Trace* recording = nullptr;

const char* verb_of_fault([[maybe_unused]] const void* context) {
#if defined(__x86_64__)
  constexpr int kWriteBit = 2;
  const auto code = static_cast<const ucontext_t*>(context)->uc_mcontext.gregs[REG_ERR];
  return (code & kWriteBit) != 0 ? "wrote" : "read";
#else
  return "read or wrote";
#endif
}

}  // namespace

std::string OperandId::name() const {
  if (role == Role::workspace) return "the workspace";
  return fmt::format("{} {}", role == Role::input ? "input" : "output", index);
}

Verdict stray_access(OperandId operand, std::string_view verb, int64_t offset, size_t size) {
  const bool is_inside = offset >= 0 && std::cmp_less(offset, size);
  if (is_inside && operand.role == Role::input) {
    return failure("modified-input",
                   fmt::format("wrote to {}, at byte {}", operand.name(), offset));
  }
  const char* side = offset < 0 ? "before the start" : "after the end";
  return failure(
      operand.role == Role::workspace ? "workspace" : "out-of-bounds",
      fmt::format("{} {} of {}, at byte {} of {}", verb, is_inside ? "between the elements" : side,
                  operand.name(), offset, size));
}

void Trace::set_setting(std::string_view setting) {
  setting_[setting.copy(setting_.data(), setting_.size() - 1)] = '\0';
}

void Trace::record_endings() {
  recording = this;
  // The parent's handlers, such as a test framework's, must not run here.
  for (const int number : {SIGABRT, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGALRM, SIGPIPE}) {
    std::ignore = std::signal(number, SIG_DFL);
  }
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int number, siginfo_t* info, void* context) {
    if (recording->faulted_.exchange(true)) {
      while (true) pause();  // the thread that faulted first ends the process
    }
    recording->fault_address_ = reinterpret_cast<uintptr_t>(info->si_addr);
    recording->fault_verb_ = verb_of_fault(context);
    std::ignore = std::signal(number, SIG_DFL);
    std::ignore = std::raise(number);
  };
  sigaction(SIGSEGV, &action, nullptr);
  sigaction(SIGBUS, &action, nullptr);
  // Nor must its exit handlers.
  std::ignore = std::atexit([] {
    recording->called_exit_ = true;
    std::ignore = std::fflush(stdout);
    _exit(EXIT_FAILURE);
  });
}

Verdict Trace::explain_crash(int wait_status) const {
  if (called_exit_ || !WIFSIGNALED(wait_status)) {
    return located(failure("crash", "the process exited"));
  }
  const int number = WTERMSIG(wait_status);
  std::string message = fmt::format("signal {} ({})", number, strsignal(number));
  if (faulted_) {
    for (const Region& region : std::span(regions_).first(std::min(region_count_, kMaxOperands))) {
      if (fault_address_ < region.guarded_begin || fault_address_ >= region.guarded_end) continue;
      return located(stray_access(region.operand, fault_verb_,
                                  static_cast<int64_t>(fault_address_ - region.data), region.size));
    }
    message += fmt::format(" at address {:#x}", fault_address_);
  }
  return located(failure("crash", message));
}

Verdict Trace::explain_hang(double seconds) const {
  return located(failure("hang", fmt::format("no answer after {:g} s", seconds)));
}

Verdict Trace::located(Verdict verdict) const {
  const char* stage = stage_;
  verdict.message +=
      fmt::format(", {} ({})", stage != nullptr ? stage : "outside the backend", setting_.data());
  return verdict;
}

}  // namespace ferrule::conformance::runner
