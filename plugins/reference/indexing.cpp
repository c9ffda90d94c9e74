// Ops that read or write at given indices.
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels.hpp"

namespace reference::kernels {
namespace {

int64_t checked_index(int64_t index, int64_t dim, int64_t extent) {
  if (index < 0 || index >= extent) {
    throw std::invalid_argument("index " + std::to_string(index) +
                                " is out of range for dimension " + std::to_string(dim) +
                                " of size " + std::to_string(extent));
  }
  return index;
}

}  // namespace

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

void index_select(const Call& call, const FerruleDimAttrs& attrs) {
  const View input = in_blocks(call.input(0));
  const View output = in_blocks(call.output());
  const auto block_bytes = static_cast<size_t>(ferrule_block_bytes(input.dtype));
  std::vector<int64_t> sources;
  for_each_value(call.input(1), [&](double index) {
    sources.push_back(
        checked_index(static_cast<int64_t>(index), attrs.dim, input.shape[attrs.dim]));
  });
  for_each_line(output, attrs.dim, [&](const Coordinates& start) {
    const Line x = input.line(start, attrs.dim);
    const Line y = output.line(start, attrs.dim);
    for (int64_t i = 0; i < y.size; ++i)
      std::memcpy(y.address(i), x.address(sources[i]), block_bytes);
  });
}

}  // namespace reference::kernels
