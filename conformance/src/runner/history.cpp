#include "runner/history.hpp"

#include <algorithm>
#include <numeric>

namespace ferrule::conformance::runner {

std::optional<History> find_history(size_t start, size_t failed, const Replay& fails) {
  constexpr size_t kLongestSearch = 256;
  const auto fails_after = [&](size_t count) {
    std::vector<size_t> jobs(count + 1);
    std::iota(jobs.begin(), jobs.end(), failed - count);
    return fails(jobs);
  };
  const size_t most = std::min(failed - start, kLongestSearch);
  size_t too_few = 0;
  size_t enough = 1;
  for (; !fails_after(enough); enough = std::min(2 * enough, most)) {
    if (enough >= most) return std::nullopt;
    too_few = enough;
  }
  while (enough - too_few > 1) {
    const size_t middle = std::midpoint(too_few, enough);
    (fails_after(middle) ? enough : too_few) = middle;
  }
  const size_t first = failed - enough;
  return History{first, enough > 1 && !fails({first, failed})};
}

}  // namespace ferrule::conformance::runner
