// Ops that move, convert or select elements.
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

#include "blocks.hpp"
#include "map.hpp"

namespace reference::kernels {
namespace {

/// The view with its last dimension counted in blocks.
View in_blocks(View view) {
  const int64_t block = ferrule_block_elements(view.dtype);
  view.shape[view.last_dim()] = (view.shape[view.last_dim()] + block - 1) / block;
  return view;
}

void dequantize(const View& input, const View& output) {
  std::vector<float> values;
  for_each_line(input, input.last_dim(), [&](const Coordinates& start) {
    decode_line(input.row(start), values);
    const Line y = output.row(start);
    for (int64_t i = 0; i < y.size; ++i) y.write(i, values[i]);
  });
}

int64_t checked_index(int64_t index, int64_t dim, int64_t extent) {
  if (index < 0 || index >= extent) {
    throw std::invalid_argument("index " + std::to_string(index) +
                                " is out of range for dimension " + std::to_string(dim) +
                                " of size " + std::to_string(extent));
  }
  return index;
}

}  // namespace

void copy(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  const auto block_bytes = static_cast<size_t>(ferrule_block_bytes(call.input().dtype));
  const auto copy_block = [=](int64_t i, const Line& x, const Line& y) {
    std::memmove(y.address(i), x.address(i), block_bytes);
  };
  for_each_element(copy_block, in_blocks(call.input()), in_blocks(call.output()));
}

void fill(const Call& call, const FerruleValueAttrs& attrs) {
  const double value = is_integer(call.output().dtype) ? attrs.value : round_to_f32(attrs.value);
  map<0>(call, [=] { return value; });
}

void cast(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  if (ferrule_block_elements(call.input().dtype) > 1) {
    dequantize(call.input(), call.output());
  } else if (is_integer(call.output().dtype)) {
    map(call, [](double x) { return x; });
  } else {
    map(call, round_to_f32);
  }
}

void gather(const Call& call, const FerruleDimAttrs& attrs) {
  const View input = call.input(0);
  const View indices = call.input(1);
  const View output = call.output();
  const auto element_bytes = static_cast<size_t>(ferrule_block_bytes(input.dtype));
  for_each_line(output, attrs.dim, [&](const Coordinates& start) {
    const Line x = input.line(start, attrs.dim);
    const Line index = indices.line(start, attrs.dim);
    const Line y = output.line(start, attrs.dim);
    for (int64_t i = 0; i < y.size; ++i) {
      const int64_t source = checked_index(index.read_integer(i), attrs.dim, x.size);
      std::memcpy(y.address(i), x.address(source), element_bytes);
    }
  });
}

void scatter_add(const Call& call, const FerruleDimAttrs& attrs) {
  const View input = call.input(0);
  const View indices = call.input(1);
  const View addends = call.input(2);
  const View output = call.output();
  std::vector<double> sums;
  for_each_line(output, attrs.dim, [&](const Coordinates& start) {
    const Line x = input.line(start, attrs.dim);
    const Line index = indices.line(start, attrs.dim);
    const Line values = addends.line(start, attrs.dim);
    const Line y = output.line(start, attrs.dim);
    sums.resize(x.size);
    for (int64_t i = 0; i < x.size; ++i) sums[i] = x.read(i);
    for (int64_t i = 0; i < index.size; ++i) {
      sums[checked_index(index.read_integer(i), attrs.dim, x.size)] += values.read(i);
    }
    for (int64_t i = 0; i < y.size; ++i) y.write(i, sums[i]);
  });
}

}  // namespace reference::kernels
