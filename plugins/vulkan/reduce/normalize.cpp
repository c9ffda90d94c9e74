#include "reduce/teams.hpp"
#include "shaders.hpp"

namespace vulkan {
namespace {

/// One workgroup takes a whole line. llvmpipe ends a thread's loops after 65,535 turns in all, and
/// a longer line would strain a real device's watchdog.
constexpr int64_t kLongestLine = 1 << 21;

bool normalize(Encoder& encoder, int dim, double eps) {
  const FerruleTensor& x = encoder.input();
  const FerruleTensor& y = encoder.output();
  const auto has_other_dtype = [&](const FerruleTensor& input) { return input.dtype != y.dtype; };
  if (!is_float(y.dtype) || std::ranges::any_of(encoder.inputs(), has_other_dtype) ||
      x.shape[dim] > kLongestLine) {
    return false;
  }
  const Dims lines = in_memory_order(dims_of({&x, &y}, ~(uint64_t{1} << dim)));
  const int64_t line_count = Walk(lines).count;
  // A token's one long line would leave the device idle, waiting on a few threads' loads.
  const bool is_wide = x.shape[dim] >= 2048 && line_count < 64;
  const uint32_t threads =
      is_wide ? std::min(512U, std::bit_floor(encoder.features().max_threads)) : kThreads;
  const uint32_t width = is_wide ? threads : team_width(x.shape[dim], stride(x, dim), lines);
  struct {
    std::array<Address, 4> operands;
    std::array<Stride, 4> steps;
    Walk lines;
    uint32_t size, width, inputs;
    float eps;
  } parameters{{encoder.read(x), encoder.write(y)},
               {stride(x, dim), stride(y, dim)},
               Walk(lines),
               extent(x, dim),
               width,
               static_cast<uint32_t>(encoder.inputs().size()),
               static_cast<float>(eps)};
  for (uint32_t i = 1; i < parameters.inputs; ++i) {
    parameters.operands[1 + i] = encoder.read(encoder.input(i));
    parameters.steps[1 + i] = stride(encoder.input(i), 0);
  }
  encoder.dispatch(shaders::normalize,
                   {.groups = ceil_div(line_count * width, threads),
                    .threads = threads,
                    .constants = {encoder.op(), dtype_of(y)},
                    .work = 16.0 * static_cast<double>(ferrule_element_count(&x))},
                   parameters);
  return true;
}

bool softmax(Encoder& encoder) {
  return normalize(encoder, static_cast<int>(encoder.attrs<FerruleDimAttrs>().dim), 0);
}

bool norm(Encoder& encoder) {
  return normalize(encoder, encoder.input().rank - 1, encoder.attrs<FerruleNormAttrs>().eps);
}

const Slots kSoftmaxSlots({FERRULE_OP_SOFTMAX, FERRULE_OP_LOG_SOFTMAX}, softmax);
const Slots kNormSlots({FERRULE_OP_LAYER_NORM, FERRULE_OP_RMS_NORM}, norm);

}  // namespace
}  // namespace vulkan
