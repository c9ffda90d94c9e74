// Ops that move or convert elements.
#include <cstring>
#include <vector>

#include "blocks.hpp"
#include "map.hpp"

namespace reference::kernels {
namespace {

void dequantize(const View& input, const View& output) {
  std::vector<float> values;
  for_each_line(input, input.last_dim(), [&](const Coordinates& start) {
    decode_line(input.row(start), values);
    const Line y = output.row(start);
    for (int64_t i = 0; i < y.size; ++i) y.write(i, values[i]);
  });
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
  map_plain<0>(call, [=] { return value; });
}

void cast(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  if (ferrule_block_elements(call.input().dtype) > 1) {
    dequantize(call.input(), call.output());
  } else if (is_integer(call.output().dtype) || call.input().dtype == FERRULE_I64) {
    map_plain(call, [](auto x) { return x; });
  } else {
    map(call, round_to_f32);
  }
}

}  // namespace reference::kernels
