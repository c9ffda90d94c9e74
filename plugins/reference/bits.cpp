// Conversions to and from packed bits.
#include <vector>

#include "blocks.hpp"
#include "kernels.hpp"

namespace reference::kernels {

void pack_bits(const Call& call, const FerruleNoAttrs& /*attrs*/) {
  const View input = call.input();
  const View output = call.output();
  for_each_line(input, input.last_dim(), [&](const Coordinates& start) {
    encode_bits(input.row(start), output.row(start));
  });
}

void unpack_bits(const Call& call, const FerruleUnpackAttrs& attrs) {
  const View input = call.input();
  const View output = call.output();
  std::vector<float> values;
  for_each_line(input, input.last_dim(), [&](const Coordinates& start) {
    decode_bits(input.row(start), static_cast<float>(attrs.zero), static_cast<float>(attrs.one),
                values);
    const Line y = output.row(start);
    for (int64_t i = 0; i < y.size; ++i) y.write(i, values[i]);
  });
}

}  // namespace reference::kernels
