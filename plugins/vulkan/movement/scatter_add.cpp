#include <algorithm>

#include "elementwise/map.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

/// A thread's additions in one dispatch. Each waits for the last, so more could wake a watchdog.
constexpr uint32_t kStretch = 4096;

bool scatter_add(Encoder& encoder) {
  const FerruleTensor& index = encoder.input(1);
  const FerruleTensor& values = encoder.input(2);
  const FerruleTensor& y = encoder.output();
  if (!is_float(y.dtype)) return false;
  const auto dim = static_cast<int>(encoder.attrs<FerruleDimAttrs>().dim);
  const FerruleTensor sums =
      y.dtype == FERRULE_F32 ? y : encoder.scratch(FERRULE_F32, std::span(y.shape, y.rank));
  map(encoder, FERRULE_OP_CAST, sums, encoder.inputs().first(1));

  const Walk lines(merged(dims_of({&index, &values, &sums}, ~(uint64_t{1} << dim))));
  for (uint32_t begin = 0; begin < extent(index, dim); begin += kStretch) {
    const uint32_t end = std::min(begin + kStretch, extent(index, dim));
    const struct {
      std::array<Address, 3> operands;
      std::array<Stride, 3> steps;
      Walk lines;
      uint32_t begin, end, extent;
    } parameters{{encoder.read(index), encoder.read(values), encoder.write(sums)},
                 {stride(index, dim), stride(values, dim), stride(sums, dim)},
                 lines,
                 begin,
                 end,
                 extent(y, dim)};
    // Too few threads to fill the device take as long as enough would.
    const double work = 4.0 * (end - begin) * std::max(lines.count, 1U << 14);
    encoder.dispatch(
        shaders::scatter_add,
        {.groups = ceil_div(lines.count, kThreads), .constants = {dtype_of(values)}, .work = work},
        parameters);
  }
  if (y.dtype != FERRULE_F32) map(encoder, FERRULE_OP_CAST, y, {&sums, 1});
  return true;
}

const Slots kScatterAddSlots({FERRULE_OP_SCATTER_ADD}, scatter_add);

}  // namespace
}  // namespace vulkan
