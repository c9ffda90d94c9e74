#include "tinyfoa/following.hpp"

#include <utility>

#include "base/refuse.hpp"
#include "standard_streams.hpp"

namespace ferrule::cli {

void follow_stream(const tinyfoa::Network& network, const std::string& path,
                   const data::DataOptions& reading, bool any_scale,
                   const std::function<void(const data::Dataset&)>& answer) {
  constexpr size_t kMostHeldBack = 8;
  std::vector<std::unique_ptr<data::Dataset>> waiting;
  bool has_fitted = false;
  // Why the latest sample is off, if it is.
  std::string complaint;
  const auto note_first_waiting = [&] {
    tell_note(waiting.front()->describe(0) + ": it is far from the training data");
  };
  data::follow(path, reading, [&](std::unique_ptr<data::Dataset> sample) {
    const bool was_off = !std::exchange(complaint, "").empty();
    waiting.push_back(std::move(sample));
    try {
      if (!any_scale) tinyfoa::check_scale(network, *waiting.back());
      if (waiting.size() > 1) note_first_waiting();
      has_fitted = true;
    } catch (const InputError& error) {
      complaint = error.what();
      if (!has_fitted && waiting.size() == kMostHeldBack) throw;
      if (!has_fitted) return;
      if (!was_off) note_first_waiting();
    }
    for (const auto& ready : waiting) answer(*ready);
    waiting.clear();
  });
  if (!waiting.empty()) refuse("{}", complaint);
}

}  // namespace ferrule::cli
