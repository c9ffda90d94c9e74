#include "batches.hpp"

#include <algorithm>
#include <numeric>
#include <random>

namespace ferrule::tinyfoa {

std::vector<int64_t> stored_order(int64_t count) {
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

// The standard fixes the results of seed_seq and of the engine, but not those of std::shuffle.
std::vector<int64_t> shuffled_order(int64_t count, uint64_t seed, int64_t layer, int64_t epoch) {
  std::seed_seq words{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32),
                      static_cast<uint32_t>(layer), static_cast<uint32_t>(epoch)};
  std::mt19937_64 engine(words);
  std::vector<int64_t> order = stored_order(count);
  for (size_t remaining = order.size(); remaining > 1; --remaining) {
    std::swap(order[remaining - 1], order[engine() % remaining]);
  }
  return order;
}

void for_each_batch(const Context& context, const Dataset& data, std::span<const int64_t> order,
                    int64_t batch, const std::function<void(const Batch&)>& visit) {
  while (!order.empty()) {
    const int64_t count = std::min<int64_t>(batch, std::ssize(order));
    visit(data.read(context, order.first(count)));
    order = order.subspan(count);
  }
}

}  // namespace ferrule::tinyfoa
