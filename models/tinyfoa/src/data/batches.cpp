#include "data/batches.hpp"

#include <fmt/core.h>

#include <bit>
#include <map>

#include "ferrule/ops.hpp"

namespace ferrule::tinyfoa {
namespace {

// SplitMix64's finalizer.
uint64_t mix(uint64_t word) {
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
}

std::string some_of(const std::vector<std::string>& names) {
  constexpr size_t kShown = 12;
  std::string text;
  for (size_t index = 0; index < std::min(names.size(), kShown); ++index) {
    text += (index == 0 ? "'" : ", '") + names[index] + "'";
  }
  return names.size() > kShown ? text + ", ..." : text;
}

}  // namespace

Order::Order(int64_t count, uint64_t seed, uint64_t stream)
    : count_(count),
      // Halves of fewer than three bits would mix poorly.
      half_bits_(
          std::max(3, static_cast<int>(std::bit_width(static_cast<uint64_t>(count)) + 1) / 2)),
      key_(mix(mix(seed + 1) + stream)) {}

// A Feistel network permutes a power of four. Applying it again until the result is in range
// leaves a permutation of that range.
int64_t Order::operator[](int64_t position) const {
  constexpr uint64_t kRounds = 8;
  if (half_bits_ == 0) return position;
  const uint64_t mask = (uint64_t{1} << half_bits_) - 1;
  auto index = static_cast<uint64_t>(position);
  do {
    for (uint64_t round = 0; round < kRounds; ++round) {
      const uint64_t low = index & mask;
      index = (low << half_bits_) |
              ((index >> half_bits_) ^ (mix(key_ + low * kRounds + round) & mask));
    }
  } while (index >= static_cast<uint64_t>(count_));
  return static_cast<int64_t>(index);
}

Shape batch_shape(int64_t count, const Shape& sample_shape) {
  Shape shape{count};
  for (const int64_t extent : sample_shape) shape.push_back(extent);
  return shape;
}

void check_index(const Dataset& data, int64_t index) {
  if (index < 0 || index >= data.size()) {
    throw InputError(
        fmt::format("{}: there is no sample {} among its {}", data.name(), index, data.size()));
  }
}

void for_each_run(const Dataset& data, std::span<const int64_t> indices,
                  const std::function<void(size_t, size_t)>& visit) {
  size_t start = 0;
  for (size_t next = 1; next <= indices.size(); ++next) {
    check_index(data, indices[next - 1]);
    if (next < indices.size() && indices[next] == indices[next - 1] + 1) continue;
    visit(start, next - start);
    start = next;
  }
}

void for_each_batch(const Context& context, const Dataset& data, const Order& order, int64_t batch,
                    const std::function<void(const Batch&)>& visit) {
  std::vector<int64_t> indices;
  for (int64_t first = 0; first < order.size(); first += batch) {
    indices.resize(std::min(batch, order.size() - first));
    for (int64_t next = 0; next < std::ssize(indices); ++next) indices[next] = order[first + next];
    visit(data.read(context, indices));
  }
}

Conformed::Conformed(const Dataset& data, Schema schema) : data_(data), schema_(std::move(schema)) {
  const Schema& own = data.schema();
  if (data.size() < 1) throw InputError(data.name() + ": it has no samples");
  if (own.sample_shape != schema_.sample_shape) {
    throw InputError(fmt::format("{}: its samples have shape {}, but the network's have {}",
                                 data.name(), to_string(own.sample_shape),
                                 to_string(schema_.sample_shape)));
  }
  if (!own.feature_names.empty() && !schema_.feature_names.empty() &&
      own.feature_names != schema_.feature_names) {
    throw InputError(fmt::format("{}: its columns are {}, but the network's are {}", data.name(),
                                 some_of(own.feature_names), some_of(schema_.feature_names)));
  }
  if (own.class_names == schema_.class_names) return;
  std::map<std::string_view, int32_t> known;
  for (int32_t label = 0; label < schema_.class_count(); ++label) {
    known.emplace(schema_.class_names[label], label);
  }
  for (const std::string& name : own.class_names) {
    const auto found = known.find(name);
    if (found == known.end()) {
      throw InputError(fmt::format("{}: it has the class '{}', but the network knows only {}",
                                   data.name(), name, some_of(schema_.class_names)));
    }
    classes_.push_back(found->second);
  }
}

Batch Conformed::read(const Context& context, std::span<const int64_t> indices) const {
  Batch batch = data_.read(context, indices);
  if (!classes_.empty()) {
    batch.labels = index_select(context.from_data({std::ssize(classes_)}, classes_), batch.labels);
  }
  return batch;
}

}  // namespace ferrule::tinyfoa
