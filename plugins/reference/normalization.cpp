// Norms along the last dimension.
#include <cmath>

#include "kernels.hpp"

namespace reference::kernels {
namespace {

void normalize(const Call& call, const FerruleNormAttrs& attrs, bool centered) {
  const View input = call.input(0);
  const View output = call.output();
  const auto weight = call.has_input(1) ? read_floats(call.input(1)) : std::vector<float>();
  const auto bias = call.has_input(2) ? read_floats(call.input(2)) : std::vector<float>();
  for_each_line(input, input.last_dim(), [&](const Coordinates& start) {
    const Line x = input.row(start);
    const Line y = output.row(start);
    const auto count = static_cast<double>(x.size);
    double mean = 0;
    for (int64_t i = 0; centered && i < x.size; ++i) mean += x.read(i);
    mean /= count;
    double squares = 0;
    for (int64_t i = 0; i < x.size; ++i) squares += (x.read(i) - mean) * (x.read(i) - mean);
    const double deviation = std::sqrt(squares / count + round_to_f32(attrs.eps));
    for (int64_t i = 0; i < x.size; ++i) {
      double value = (x.read(i) - mean) / deviation;
      if (!weight.empty()) value *= weight[i];
      if (!bias.empty()) value += bias[i];
      y.write(i, value);
    }
  });
}

}  // namespace

void layer_norm(const Call& call, const FerruleNormAttrs& attrs) { normalize(call, attrs, true); }
void rms_norm(const Call& call, const FerruleNormAttrs& attrs) { normalize(call, attrs, false); }

}  // namespace reference::kernels
