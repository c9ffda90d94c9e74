#include "terminal.hpp"

#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <csignal>
#include <utility>

#include "support/files.hpp"

namespace ferrule::test {

Terminal::Terminal(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), build_dir() / "bin" / "ferrule");
  std::vector<char*> argv(arguments.size() + 1);
  for (size_t index = 0; index < arguments.size(); ++index) argv[index] = arguments[index].data();
  child_ = forkpty(&screen_, nullptr, nullptr, nullptr);
  if (child_ == 0) {
    termios modes{};
    tcgetattr(STDIN_FILENO, &modes);
    modes.c_lflag = (modes.c_lflag & ~ECHO) | NOFLSH;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    std::signal(SIGINT, SIG_DFL);  // A shell's background jobs ignore it.
    execv(argv[0], argv.data());
    _exit(127);
  }
  BOOST_REQUIRE(child_ > 0);
}

Terminal::~Terminal() {
  if (child_ > 0) {
    kill(child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }
  close(screen_);
}

void Terminal::type(std::string_view keys) const {
  BOOST_REQUIRE(write(screen_, keys.data(), keys.size()) == std::ssize(keys));
}

bool Terminal::read_more() {
  std::array<char, 4096> buffer{};
  const ssize_t count = read(screen_, buffer.data(), buffer.size());
  if (count > 0) unread_.append(buffer.data(), count);
  return count > 0;
}

std::string Terminal::read_through(std::string_view part) {
  while (unread_.find(part) == std::string::npos) {
    BOOST_REQUIRE_MESSAGE(read_more(), "expected \"" << part << "\" in \"" << unread_ << "\"");
  }
  std::string shown = unread_.substr(0, unread_.find(part) + part.size());
  unread_.erase(0, shown.size());
  return shown;
}

std::string Terminal::read_to_end() {
  while (read_more()) {
  }
  return std::exchange(unread_, {});
}

int Terminal::status() {
  read_to_end();
  int status = 0;
  BOOST_REQUIRE(waitpid(std::exchange(child_, 0), &status, 0) > 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace ferrule::test
