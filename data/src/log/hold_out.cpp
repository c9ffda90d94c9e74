#include "log/hold_out.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/ranges.hpp"
#include "base/refuse.hpp"

namespace ferrule::data {
namespace {

/// Some samples of a data set, kept as runs of neighbours.
class Selection : public Excerpt {
 public:
  explicit Selection(std::shared_ptr<const Dataset> data) : Excerpt(std::move(data)) {}

  void add(int64_t index) {
    if (size_ == 0 || index != size_ + runs_.back().shift) runs_.push_back({size_, index - size_});
    ++size_;
  }
  int64_t size() const override { return size_; }

 private:
  struct Run {
    int64_t start;
    int64_t shift;
  };

  int64_t source(int64_t position) const override {
    return position + std::prev(std::ranges::upper_bound(runs_, position, {}, &Run::start))->shift;
  }

  std::vector<Run> runs_;
  int64_t size_ = 0;
};

enum class Side { training, test, neither };

HeldOut divide(const std::shared_ptr<const Dataset>& data,
               const std::function<Side(const Origin&)>& side_of) {
  auto training = std::make_unique<Selection>(data);
  auto test = std::make_unique<Selection>(data);
  for (int64_t index = 0; index < data->size(); ++index) {
    const Side side = side_of(data->origin(index).value());
    if (side != Side::neither) (side == Side::test ? test : training)->add(index);
  }
  return {std::move(training), std::move(test)};
}

/// In the order of their names, and so whatever that of the rows.
std::vector<std::string> choose_groups(const Dataset& data, double share, uint64_t seed) {
  std::map<std::string, std::set<int32_t>> classes_by_group;
  std::map<int32_t, int64_t> training_groups;
  for (int64_t index = 0; index < data.size(); ++index) {
    const Origin origin = data.origin(index).value();
    training_groups[origin.label] += classes_by_group[origin.group].insert(origin.label).second;
  }
  const auto groups = map_to_vector(classes_by_group, [](const auto& entry) { return &entry; });
  const int64_t count = std::ssize(groups);
  if (count == 1) {
    refuse(
        "{}: all of its samples are of the group {}, so no group can be held out; give --test "
        "or --holdout 0, or train without --group",
        data.name(), in_quotes(groups[0]->first));
  }
  const int64_t wanted = std::max<int64_t>(1, std::llround(share * static_cast<double>(count)));
  const Order order(count, seed, kHoldOutStream);
  std::vector<std::string> chosen;
  for (int64_t position = 0; position < count && std::ssize(chosen) < wanted; ++position) {
    const auto& [name, classes] = *groups[order[position]];
    const auto is_last = [&](int32_t label) { return training_groups[label] == 1; };
    if (std::ranges::any_of(classes, is_last)) continue;
    for (const int32_t label : classes) --training_groups[label];
    chosen.push_back(name);
  }
  if (chosen.empty()) {
    refuse(
        "{}: each group has a class that no other has, so none can be held out; give --test or "
        "--holdout 0",
        data.name());
  }
  std::ranges::sort(chosen);
  return chosen;
}

/// For each class, the row from which its windows are for testing. One with too few has none.
std::map<int32_t, int64_t> choose_ends(const Dataset& data, double share, int64_t length) {
  struct Tally {
    int64_t windows = 0;
    int64_t seen = 0;
    int64_t first_row = INT64_MAX;
  };
  std::map<int32_t, Tally> tallies;
  for (int64_t index = 0; index < data.size(); ++index) {
    const Origin origin = data.origin(index).value();
    Tally& tally = tallies[origin.label];
    ++tally.windows;
    tally.first_row = std::min(tally.first_row, origin.row);
  }
  std::map<int32_t, int64_t> starts;
  for (int64_t index = 0; index < data.size(); ++index) {
    const Origin origin = data.origin(index).value();
    Tally& tally = tallies[origin.label];
    const int64_t held =
        std::max<int64_t>(1, std::llround(share * static_cast<double>(tally.windows)));
    if (tally.seen++ >= tally.windows - held && origin.row >= tally.first_row + length) {
      starts.try_emplace(origin.label, origin.row);
    }
  }
  if (!starts.empty()) return starts;
  refuse(
      "{}: no class has two windows that do not overlap, so none can be held out; give a "
      "shorter --window, --test or --holdout 0",
      data.name());
}

}  // namespace

HeldOut hold_out_by_origin(const std::shared_ptr<const Dataset>& data, double share,
                           uint64_t seed) {
  if (!data->origin(0)->group.empty()) {
    const std::vector<std::string> groups = choose_groups(*data, share, seed);
    return divide(data, [&](const Origin& origin) {
      return std::ranges::binary_search(groups, origin.group) ? Side::test : Side::training;
    });
  }
  const int64_t length = data->schema().window.value_or(Window{1, 1}).length;
  const std::map<int32_t, int64_t> starts = choose_ends(*data, share, length);
  return divide(data, [&](const Origin& origin) {
    const auto start = starts.find(origin.label);
    if (start == starts.end() || origin.row + length <= start->second) return Side::training;
    return origin.row >= start->second ? Side::test : Side::neither;
  });
}

}  // namespace ferrule::data
