#include "batches.hpp"

#include <bit>

#include "base/ranges.hpp"
#include "base/refuse.hpp"

namespace ferrule::data {
namespace {

// SplitMix64's finalizer.
uint64_t mix(uint64_t word) {
  word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
  word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
  return word ^ (word >> 31);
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

Batch Excerpt::read(const Context& context, std::span<const int64_t> indices) const {
  return data_->read(context, map_to_vector(indices, [&](int64_t at) { return checked(at); }));
}

int64_t Excerpt::checked(int64_t index) const {
  check_index(*this, index);
  return source(index);
}

void check_index(const Dataset& data, int64_t index) {
  if (index < 0 || index >= data.size()) {
    refuse("{}: there is no sample {} among its {}", data.name(), index, data.size());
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

Batches::Batches(Context context, const Dataset& data, const BatchOptions& options)
    : context_(std::move(context)), data_(&data), options_(options) {
  if (options.size < 1) refuse("Batches: the size must be at least 1, not {}", options.size);
}

int64_t Batches::size() const {
  return data_->size() == 0 ? 0 : (data_->size() - 1) / options_.size + 1;
}

std::vector<int64_t> Batches::indices(int64_t position) const {
  if (position < 0 || position >= size()) {
    refuse("{}: there is no batch {} among its {}", data_->name(), position, size());
  }
  const int64_t count = data_->size();
  const Order order = options_.shuffle ? Order(count, options_.seed, options_.epoch) : Order(count);
  int64_t next = position * options_.size;
  std::vector<int64_t> indices(std::min(options_.size, count - next));
  for (int64_t& index : indices) index = order[next++];
  return indices;
}

}  // namespace ferrule::data
