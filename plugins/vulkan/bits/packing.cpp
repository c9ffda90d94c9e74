// pack_bits and unpack_bits.
#include "bits/packing.hpp"

#include <algorithm>
#include <bit>

#include "common/walk.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

bool pack_bits(Encoder& encoder) {
  if (!is_plain(encoder.input().dtype)) return false;
  pack_rows(encoder, encoder.input(), encoder.output());
  return true;
}

bool unpack_bits(Encoder& encoder) {
  const auto& attrs = encoder.attrs<FerruleUnpackAttrs>();
  const FerruleTensor& bits = encoder.input();
  const FerruleTensor& y = encoder.output();
  if (!is_float(y.dtype)) return false;
  const struct {
    std::array<Address, 2> operands;
    Walk rows;
    Stride y_stride;
    uint32_t size;
    std::array<float, 2> values;
  } parameters{{encoder.read(bits), encoder.write(y)},
               Walk(merged(dims_of({&bits, &y}, leading_dims(y)))),
               stride(y, y.rank - 1),
               extent(y, y.rank - 1),
               {static_cast<float>(attrs.zero), static_cast<float>(attrs.one)}};
  encoder.dispatch(
      shaders::unpack_bits,
      {.groups = ceil_div(ferrule_element_count(&y), kThreads), .constants = {dtype_of(y)}},
      parameters);
  return true;
}

const Slots kPackSlots({FERRULE_OP_PACK_BITS}, pack_bits);
const Slots kUnpackSlots({FERRULE_OP_UNPACK_BITS}, unpack_bits);

}  // namespace

void pack_rows(Encoder& encoder, const FerruleTensor& x, const FerruleTensor& bits,
               const FerruleTensor* magnitudes) {
  const int last = x.rank - 1;
  const bool sums = magnitudes != nullptr;
  const auto row_bytes = static_cast<uint32_t>(8 * extent_in_blocks(bits, last));
  const uint32_t lanes = std::clamp(std::bit_ceil(row_bytes), 1U, kThreads);
  const struct {
    std::array<Address, 3> operands;
    Walk rows;
    Stride x_stride;
    uint32_t size, row_bytes, lanes, stretches;
  } parameters{{encoder.read(x), encoder.write(bits), sums ? encoder.write(*magnitudes) : 0},
               Walk(merged(dims_of({&x, &bits, sums ? magnitudes : &bits}, leading_dims(x)))),
               stride(x, last),
               extent(x, last),
               row_bytes,
               lanes,
               sums ? 1 : static_cast<uint32_t>(ceil_div(row_bytes, lanes))};
  const int64_t teams = int64_t{parameters.rows.count} * parameters.stretches;
  encoder.dispatch(shaders::pack_bits,
                   {.groups = ceil_div(teams, kThreads / lanes),
                    .constants = {dtype_of(x), sums},
                    .work = static_cast<double>(ferrule_element_count(&x))},
                   parameters);
}

}  // namespace vulkan
