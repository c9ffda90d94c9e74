#include "dispatch/log.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <mutex>
#include <set>
#include <utility>

#include "base/quoting.hpp"
#include "dispatch/fork_guard.hpp"
#include "registry/locations.hpp"

namespace ferrule::detail {
namespace {

struct Journal {
  std::mutex mutex;
  std::optional<std::string> first_error;
  std::set<std::string> notes;
  const bool shows_debug = registry::environment("FERRULE_LOG") == "debug";
  ForkGuard fork_guard{ForkGuard::Rank::memory,
                       {.lock = [this] { mutex.lock(); }, .unlock = [this] { mutex.unlock(); }}};
};

// Never destroyed, since a driver's threads may live past main.
Journal& journal() {
  static auto* const only = new Journal;
  return *only;
}

void log_message(void* backend, int32_t level, const char* message) noexcept try {
  const bool is_debug = level <= FERRULE_LOG_DEBUG;
  if (message == nullptr || (is_debug && !journal().shows_debug)) return;
  const bool is_error = level >= FERRULE_LOG_ERROR;
  const char* label = is_error ? "error" : "warning";
  const std::string line =
      fmt::format("{}: backend {}: {}\n", is_debug ? "debug" : label,
                  in_quotes(*static_cast<const std::string*>(backend)), printable(message));
  const std::scoped_lock lock(journal().mutex);
  std::fputs(line.c_str(), stderr);
  if (is_error && !journal().first_error) journal().first_error = message;
} catch (const std::exception&) {
  std::fputs("error: a backend's message was lost for lack of memory\n", stderr);
}

}  // namespace

void attach_log(FerruleHost& services, const std::string& backend) {
  journal();  // Its first use takes a lock that a plugin's thread should not wait for.
  services.logger = const_cast<std::string*>(&backend);
  services.log = log_message;
}

std::optional<std::string> take_logged_error() {
  const std::scoped_lock lock(journal().mutex);
  return std::exchange(journal().first_error, std::nullopt);
}

void note_once(const std::string& note) {
  const std::scoped_lock lock(journal().mutex);
  if (journal().notes.insert(note).second) {
    std::fputs(fmt::format("note: {}\n", printable(note)).c_str(), stderr);
  }
}

}  // namespace ferrule::detail
