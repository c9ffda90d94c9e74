#include "run.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <csignal>
#include <cstdlib>
#include <optional>

#include "support/files.hpp"

namespace ferrule::test {
namespace {

int open_terminal() {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  BOOST_REQUIRE(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
  setenv("TERM", "xterm", 1);
  return terminal;
}

std::string read_until_closed(int descriptor) {
  std::string text;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(descriptor, buffer.data(), buffer.size())) > 0;) {
    text.append(buffer.data(), count);
  }
  close(descriptor);
  return text;
}

pid_t spawn(std::vector<std::string> words, const std::string& out, const std::string& err,
            int input = STDIN_FILENO, std::optional<Limit> limit = {}) {
  words.insert(words.begin(), build_dir() / "bin" / "ferrule");
  std::vector<char*> argv(words.size() + 1);
  for (size_t index = 0; index < words.size(); ++index) argv[index] = words[index].data();

  // With posix_spawn, the child would inherit this process's peak memory as its own. With fork, it
  // inherits only the heap that is now resident.
  malloc_trim(0);
  const pid_t child = fork();
  if (child == 0) {
    constexpr int kFlags = O_WRONLY | O_CREAT | O_NOCTTY | O_CLOEXEC;
    dup2(input, STDIN_FILENO);
    dup2(open(out.c_str(), kFlags, 0600), STDOUT_FILENO);
    dup2(open(err.c_str(), kFlags, 0600), STDERR_FILENO);
    if (out.empty()) close(STDOUT_FILENO);
    if (err.empty()) close(STDERR_FILENO);
    if (limit) {
      const rlimit both{limit->bytes, limit->bytes};
      setrlimit(limit->resource, &both);
    }
    execv(argv[0], argv.data());
    _exit(127);
  }
  BOOST_REQUIRE_MESSAGE(child > 0, "cannot start " << words[0]);
  return child;
}

Outcome wait_for(pid_t child, const std::string& out) {
  int status = 0;
  rusage usage{};
  BOOST_REQUIRE(wait4(child, &status, 0, &usage) == child);
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .out = read_file(out),
          .peak_bytes = static_cast<size_t>(usage.ru_maxrss) * 1024};
}

bool is_running(pid_t child) {
  siginfo_t change{};
  return waitid(P_PID, child, &change, WEXITED | WNOHANG | WNOWAIT) == 0 && change.si_pid == 0;
}

}  // namespace

boost::test_tools::assertion_result can_open_terminal(boost::unit_test::test_unit_id) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (terminal >= 0) close(terminal);
  boost::test_tools::assertion_result result(terminal >= 0);
  result.message() << "no pseudo-terminal can be opened; is /dev/pts mounted?";
  return result;
}

Outcome run_ferrule(const std::vector<std::string>& arguments, bool terminal) {
  const TempDir folder;
  const int screen = terminal ? open_terminal() : -1;
  const std::string out = folder.path() / "out";
  const std::string err = terminal ? ptsname(screen) : folder.path() / "err";
  const pid_t child = spawn(arguments, out, err);
  const std::string shown = terminal ? read_until_closed(screen) : "";
  Outcome outcome = wait_for(child, out);
  outcome.err = terminal ? shown : read_file(err);
  return outcome;
}

Outcome run_ferrule_within(Limit limit, const std::vector<std::string>& arguments) {
  const TempDir folder;
  const std::string out = folder.path() / "out";
  const std::string err = folder.path() / "err";
  Outcome outcome = wait_for(spawn(arguments, out, err, STDIN_FILENO, limit), out);
  outcome.err = read_file(err);
  return outcome;
}

int run_ferrule_into(const std::string& out, const std::string& err,
                     const std::vector<std::string>& arguments) {
  return wait_for(spawn(arguments, out, err), "/dev/null").status;
}

Outcome interrupt_ferrule(const std::vector<std::string>& arguments, int signal,
                          const std::function<bool(const std::string&)>& ready) {
  const TempDir folder;
  const std::string out = folder.write("out", "");
  const std::string err = folder.write("err", "");
  const pid_t child = spawn(arguments, out, err);
  while (is_running(child) && !ready(read_file(err) + read_file(out))) usleep(1000);
  kill(child, signal);
  Outcome outcome = wait_for(child, out);
  outcome.err = read_file(err);
  return outcome;
}

Outcome pipe_to_ferrule(const std::vector<std::string>& arguments, const std::string& input) {
  std::array<int, 2> ends{};
  BOOST_REQUIRE(pipe(ends.data()) == 0);
  BOOST_REQUIRE(write(ends[1], input.data(), input.size()) == std::ssize(input));
  close(ends[1]);
  const TempDir folder;
  const std::string out = folder.path() / "out";
  const std::string err = folder.path() / "err";
  Outcome outcome = wait_for(spawn(arguments, out, err, ends[0]), out);
  close(ends[0]);
  outcome.err = read_file(err);
  return outcome;
}

std::string ferrule_on_screen(const std::vector<std::string>& arguments) {
  const int screen = open_terminal();
  const pid_t child = spawn(arguments, ptsname(screen), "/dev/null");
  const std::string shown = read_until_closed(screen);
  waitpid(child, nullptr, 0);
  return shown;
}

void check_contains(const std::string& text, const std::string& part) {
  BOOST_CHECK_MESSAGE(text.find(part) != std::string::npos,
                      "expected \"" << part << "\" in \"" << text << "\"");
}

void check_refused(const std::vector<std::string>& arguments, const std::string& cause) {
  const Outcome outcome = run_ferrule(arguments);
  BOOST_TEST_INFO_SCOPE(cause);
  BOOST_TEST(outcome.status == 2);
  BOOST_TEST(outcome.out.empty());
  check_contains(outcome.err, cause);
}

}  // namespace ferrule::test
