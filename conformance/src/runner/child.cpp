#include "runner/child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/machine.hpp"

namespace ferrule::conformance::runner {
namespace {

constexpr int kPollMilliseconds = 20;
/// The suite's own work has a limit too, since a backend may have corrupted the process.
constexpr double kOwnWorkSeconds = 120;
constexpr size_t kMaxText = 4096;

struct Header {
  Status status;
  uint32_t check_size;
  uint64_t message_size;
  uint64_t kernel_calls;
};

void send(int pipe, const Reply& reply) {
  const std::string check = reply.verdict.check.substr(0, kMaxText);
  const std::string message = reply.verdict.message.substr(0, kMaxText);
  const Header header{reply.verdict.status, static_cast<uint32_t>(check.size()), message.size(),
                      reply.kernel_calls};
  const std::string bytes =
      std::string(reinterpret_cast<const char*>(&header), sizeof(header)) + check + message;
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t written = write(pipe, rest.data(), rest.size());
    if (written < 0 && errno != EINTR) _exit(EXIT_FAILURE);
    if (written > 0) rest.remove_prefix(written);
  }
}

[[noreturn]] void work_as_child(const std::function<void(Trace&, const Child::Send&)>& work,
                                Trace& trace, int pipe) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_files{0, 0};
  setrlimit(RLIMIT_CORE, &no_core_files);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  trace.record_endings();
  work(trace, [pipe](const Reply& reply) {
    std::ignore = std::fflush(stdout);
    send(pipe, reply);
  });
  _exit(EXIT_SUCCESS);
}

[[noreturn]] void cannot_start(int cause) {
  throw Error(fmt::format("conformance: cannot start a process: {}", std::strerror(cause)));
}

}  // namespace

Child::Child(const std::function<void(Trace&, const Send&)>& work) {
  void* shared =
      mmap(nullptr, sizeof(Trace), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) cannot_start(errno);
  trace_ = new (shared) Trace;
  std::array<int, 2> ends{-1, -1};
  std::ignore = std::fflush(nullptr);  // or the child would print the same text again
  if (pipe2(ends.data(), O_CLOEXEC) == 0) process_ = fork();
  const int cause = errno;
  if (process_ == 0) {
    close(ends[0]);
    work_as_child(work, *trace_, ends[1]);
  }
  close(ends[1]);
  pipe_ = ends[0];
  if (process_ < 0) {
    close(pipe_);
    munmap(trace_, sizeof(Trace));
    cannot_start(cause);
  }
}

Child::~Child() {
  stop();
  close(pipe_);
  munmap(trace_, sizeof(Trace));
}

Reply Child::receive(double timeout_seconds) {
  Header header{};
  Arrival arrival = read(&header, sizeof(header), timeout_seconds);
  if (header.check_size > kMaxText || header.message_size > kMaxText) arrival = Arrival::closed;
  std::string text;
  if (arrival == Arrival::complete) {
    text.resize(header.check_size + header.message_size);
    arrival = read(text.data(), text.size(), timeout_seconds);
  }
  if (arrival == Arrival::complete) {
    return {{header.status, text.substr(0, header.check_size), text.substr(header.check_size)},
            header.kernel_calls};
  }
  const int wait_status = stop();
  return {.verdict = arrival == Arrival::late ? trace_->explain_hang(timeout_seconds)
                                              : trace_->explain_crash(wait_status),
          .ended = true};
}

Child::Arrival Child::read(void* destination, size_t bytes, double timeout_seconds) const {
  Stopwatch since_last_step;
  uint64_t steps = trace_->steps();
  for (std::span rest(static_cast<char*>(destination), bytes); !rest.empty();) {
    pollfd request{.fd = pipe_, .events = POLLIN, .revents = 0};
    if (poll(&request, 1, kPollMilliseconds) > 0) {
      const ssize_t count = ::read(pipe_, rest.data(), rest.size());
      if (count == 0 || (count < 0 && errno != EINTR)) return Arrival::closed;
      if (count > 0) rest = rest.subspan(count);
      continue;
    }
    const double limit =
        trace_->is_in_backend() ? timeout_seconds : std::max(timeout_seconds, kOwnWorkSeconds);
    if (trace_->steps() != steps) {
      steps = trace_->steps();
      since_last_step = {};
    } else if (since_last_step.seconds() > limit) {
      return Arrival::late;
    }
  }
  return Arrival::complete;
}

int Child::stop() {
  int wait_status = 0;
  if (process_ < 0) return wait_status;
  kill(process_, SIGKILL);
  while (waitpid(process_, &wait_status, 0) < 0 && errno == EINTR) {
  }
  process_ = -1;
  return wait_status;
}

}  // namespace ferrule::conformance::runner
