#include "progress_bar.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "standard_streams.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

constexpr double kBarSeconds = 0.1;
constexpr double kLineSeconds = 5;
constexpr int64_t kBarWidth = 24;
constexpr const char* kEraseLine = "\r\033[K";

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

ProgressBar::ProgressBar() : on_terminal_(can_redraw()) {}

void ProgressBar::update(const std::string& task, int64_t done, int64_t total,
                         const std::string& note) {
  const bool shows_end = on_terminal_ && done >= total;
  if (!shows_end && since_shown_.seconds() < (on_terminal_ ? kBarSeconds : kLineSeconds)) return;
  since_shown_ = {};

  const int64_t percent = done < total ? 100 * done / total : 100;
  const std::string status =
      fmt::format("{:3}%{}{}", percent, note.empty() ? "" : "  ", printable(note));
  if (!on_terminal_) {
    tell("{}: {}\n", printable(task), status);
    return;
  }
  const std::string filled(percent * kBarWidth / 100, '#');
  const std::string line =
      fmt::format("{} [{:.<{}}] {}", printable(task), filled, kBarWidth, status);
  // A line that wrapped could not be erased.
  tell("{}{}", kEraseLine, line.substr(0, terminal_columns() - 1));
  visible_ = true;
}

void ProgressBar::clear() {
  if (visible_) std::fputs(kEraseLine, stderr);
  visible_ = false;
}

}  // namespace ferrule::cli
