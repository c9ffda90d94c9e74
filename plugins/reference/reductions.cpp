// Reductions over chosen dimensions.
#include <cmath>
#include <limits>

#include "kernels.hpp"

namespace reference::kernels {
namespace {

/// Calls `reduce(group, result)` for each output element. `group` holds the inputs that it
/// stands for, and it is element 0 of `result`.
template <typename Reduce>
void for_each_group(const Call& call, int64_t dim_mask, Reduce reduce) {
  const View input = call.input();
  const View output = call.output();
  for_each_position(output.shape, output.rank, [&](const Coordinates& position) {
    reduce(input.slice(position, dim_mask), output.row(position));
  });
}

double float_sum(const View& group) {
  double total = 0;
  for_each_value(group, [&](double x) { total += x; });
  return total;
}

uint64_t wrapping_sum(const View& group) {
  uint64_t total = 0;
  for_each_element([&](int64_t i, const Line& row) { total += row.read_integer(i); }, group);
  return total;
}

struct Largest {
  Exact value = -std::numeric_limits<Exact>::infinity();
  int64_t index = 0;
};

/// The first NaN, or else the first of the largest values.
Largest find_largest(const View& group) {
  Largest largest;
  int64_t index = 0;
  const auto visit = [&](int64_t i, const Line& row) {
    const Exact x = row.read_exact(i);
    if (x > largest.value || (std::isnan(x) && !std::isnan(largest.value)))
      largest = {.value = x, .index = index};
    ++index;
  };
  for_each_element(visit, group);
  return largest;
}

}  // namespace

void sum(const Call& call, const FerruleReduceAttrs& attrs) {
  for_each_group(call, attrs.dim_mask, [](const View& group, const Line& result) {
    if (is_integer(group.dtype)) {
      result.write_integer(0, wrapping_sum(group));
    } else {
      result.write(0, float_sum(group));
    }
  });
}

void mean(const Call& call, const FerruleReduceAttrs& attrs) {
  for_each_group(call, attrs.dim_mask, [](const View& group, const Line& result) {
    result.write(0, float_sum(group) / static_cast<double>(group.element_count()));
  });
}

void amax(const Call& call, const FerruleReduceAttrs& attrs) {
  for_each_group(call, attrs.dim_mask, [](const View& group, const Line& result) {
    write_exact(result.address(0), result.dtype, find_largest(group).value);
  });
}

void argmax(const Call& call, const FerruleDimAttrs& attrs) {
  for_each_group(call, int64_t{1} << attrs.dim, [](const View& group, const Line& result) {
    result.write_integer(0, find_largest(group).index);
  });
}

}  // namespace reference::kernels
