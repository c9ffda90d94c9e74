#include "run.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <cstdlib>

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

pid_t spawn(std::vector<std::string> words, const std::string& out, const std::string& err) {
  words.insert(words.begin(), build_dir() / "bin" / "ferrule");
  std::vector<char*> argv(words.size() + 1);
  for (size_t index = 0; index < words.size(); ++index) argv[index] = words[index].data();

  constexpr int kFlags = O_WRONLY | O_CREAT | O_NOCTTY;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), kFlags, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), kFlags, 0600);
  pid_t child = 0;
  const int error = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  BOOST_REQUIRE_MESSAGE(error == 0, "cannot start " << words[0]);
  return child;
}

}  // namespace

Outcome run_ferrule(const std::vector<std::string>& arguments, bool terminal) {
  const TempDir folder;
  const int screen = terminal ? open_terminal() : -1;
  const std::string out = folder.path() / "out";
  const std::string err = terminal ? ptsname(screen) : folder.path() / "err";
  const pid_t child = spawn(arguments, out, err);
  const std::string shown = terminal ? read_until_closed(screen) : "";
  int status = 0;
  BOOST_REQUIRE(waitpid(child, &status, 0) == child);
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .out = read_file(out),
          .err = terminal ? shown : read_file(err)};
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
