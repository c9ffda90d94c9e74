#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels.hpp"

namespace reference::kernels {

void argsort(const Call& call, const FerruleSortAttrs& attrs) {
  const View input = call.input();
  const View output = call.output();
  const auto is_less = [](Exact a, Exact b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  std::vector<int64_t> order(input.shape[attrs.dim]);
  for_each_line(input, attrs.dim, [&](const Coordinates& start) {
    const Line x = input.line(start, attrs.dim);
    const Line y = output.line(start, attrs.dim);
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](int64_t first, int64_t second) {
      const Exact a = x.read_exact(attrs.descending != 0 ? second : first);
      const Exact b = x.read_exact(attrs.descending != 0 ? first : second);
      return is_less(a, b) || (!is_less(b, a) && first < second);
    });
    for (int64_t i = 0; i < y.size; ++i) y.write_integer(i, order[i]);
  });
}

}  // namespace reference::kernels
