// Operators that choose elements by their values. All but TopK read those on the host.
#include <bit>
#include <map>

#include "operators/common.hpp"

namespace ferrule::onnx {
namespace {

Values top_k(const Call& call) {
  const Tensor x = call[0];
  const Sorted top = topk(x, call.integer(1), call.axis(x.rank(), -1), call.flag("largest", true));
  return {top.values, Value::positions(top.indices)};
}

/// The row-major places of an input's elements that are not zero.
Ints places_of_nonzero(const Call& call, size_t input) {
  const std::vector<float> values = call.reals(input);
  Ints places;
  for (int64_t place = 0; place < std::ssize(values); ++place) {
    if (values[place] != 0) places.push_back(place);
  }
  return places;
}

Tensor non_zero(const Call& call) {
  const Shape shape = call.shape(0).empty() ? Shape{1} : call.shape(0);
  Ints places = places_of_nonzero(call, 0);
  Ints coordinates(shape.size() * places.size());
  for (size_t dim = shape.size(); dim-- > 0;) {
    for (size_t found = 0; found < places.size(); ++found) {
      coordinates[dim * places.size() + found] = places[found] % shape[dim];
      places[found] /= shape[dim];
    }
  }
  return call.host().from_data({shape.rank(), std::ssize(places)}, coordinates);
}

Tensor compress(const Call& call) {
  const Tensor x = call.has("axis") ? call[0] : flatten(call[0]);
  return index_select(x, call.table(places_of_nonzero(call, 1)), call.axis(x.rank(), 0));
}

/// Integers in the order of the values, with NaN last.
Ints sort_keys(const Call& call) {
  if (!is_float(call.dtype(0))) return call.ints(0);
  Ints keys;
  for (const float value : call.reals(0)) {
    const int64_t size = std::bit_cast<int32_t>(std::abs(value));
    keys.push_back(std::isnan(value) ? INT32_MAX : value < 0 ? -size : size);
  }
  return keys;
}

Values unique(const Call& call) {
  const Tensor x = call.has("axis") ? call[0] : flatten(call[0]);
  const int64_t dim = call.axis(x.rank(), 0);
  const int64_t extent = call.table_size({x.shape(dim)});
  const int64_t inner = part_of(x.shape(), dim + 1).element_count();
  const Ints keys = sort_keys(call);
  std::vector<Ints> slices(extent);
  for (int64_t place = 0; place < std::ssize(keys); ++place)
    slices[place / inner % extent].push_back(keys[place]);
  std::map<Ints, Ints> equals;
  for (int64_t index = 0; index < extent; ++index) equals[slices[index]].push_back(index);
  std::vector<Ints> groups;
  groups.reserve(equals.size());
  for (auto& [slice, members] : equals) groups.push_back(std::move(members));
  if (!call.flag("sorted", true)) std::ranges::sort(groups);
  Ints firsts;
  Ints counts;
  Ints inverse(extent);
  for (const Ints& members : groups) {
    for (const int64_t member : members) inverse[member] = std::ssize(firsts);
    firsts.push_back(members[0]);
    counts.push_back(std::ssize(members));
  }
  const auto vector = [&](const Ints& values) {
    return call.host().from_data({std::ssize(values)}, values);
  };
  return {index_select(x, call.table(firsts), dim), vector(firsts), vector(inverse),
          vector(counts)};
}

constexpr auto kSelection = std::to_array<Operator>({
    {"TopK", 10, "DS", "axis largest sorted", top_k, 2},
    {"NonZero", 9, "S", "", non_zero},
    {"Compress", 9, "DS", "axis", compress},
    {"Unique", 11, "D", "axis sorted", unique, 4},
});

}  // namespace

Operators selection_operators() { return kSelection; }

}  // namespace ferrule::onnx
