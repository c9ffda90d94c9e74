// Convolution and its gradients. All three add up products over the same triples of elements, and
// so do the locally connected ops, whose weight has two more dimensions in front.
#include <vector>

#include "kernels.hpp"

namespace reference::kernels {
namespace {

/// How one kernel tap links outputs to inputs along the height or the width. Outputs outside
/// [first, end) would read padding.
struct Tap {
  int64_t first;
  int64_t end;
  int64_t stride;
  int64_t shift;

  int64_t input_for(int64_t output) const { return output * stride + shift; }
};

/// The taps along axis 0 (height) or 1 (width).
std::vector<Tap> taps_along(int axis, const View& x, const View& weight, const View& y,
                            const FerruleConvAttrs& attrs) {
  const int dim = axis + 2;
  std::vector<Tap> taps;
  for (int64_t k = 0; k < weight.shape[dim]; ++k) {
    Tap tap = {.first = 0,
               .end = y.shape[dim],
               .stride = attrs.stride[axis],
               .shift = k * attrs.dilation[axis] - attrs.padding[axis]};
    while (tap.first < tap.end && tap.input_for(tap.first) < 0) ++tap.first;
    while (tap.first < tap.end && tap.input_for(tap.end - 1) >= x.shape[dim]) --tap.end;
    taps.push_back(tap);
  }
  return taps;
}

/// The row-major index at which a row of a rank-4 tensor starts.
int64_t row_start(const View& view, int64_t outer, int64_t channel, int64_t row) {
  return ((outer * view.shape[1] + channel) * view.shape[2] + row) * view.shape[3];
}

/// Calls `visit(x_at, weight_at, y_at)` with row-major indices, for each term x * weight of each y.
template <typename Visit>
void for_each_term(const View& x, const View& weights, const View& y, const FerruleConvAttrs& attrs,
                   Visit visit) {
  const bool is_local = weights.rank == 6;
  const View weight = is_local ? weights.slice({}, 0b111100) : weights;
  const int64_t position_stride = is_local ? weight.element_count() : 0;
  const std::vector<Tap> row_taps = taps_along(0, x, weight, y, attrs);
  const std::vector<Tap> column_taps = taps_along(1, x, weight, y, attrs);
  const int64_t group_inputs = weight.shape[1];
  const int64_t group_outputs = weight.shape[0] / attrs.groups;
  const Coordinates extents = {y.shape[0], y.shape[1], group_inputs, weight.shape[2],
                               weight.shape[3]};
  for_each_position(extents, 5, [&](const Coordinates& position) {
    const int64_t sample = position[0];
    const int64_t output_channel = position[1];
    const int64_t input_channel = output_channel / group_outputs * group_inputs + position[2];
    const Tap rows = row_taps[position[3]];
    const Tap columns = column_taps[position[4]];
    const int64_t weight_at =
        row_start(weight, output_channel, position[2], position[3]) + position[4];
    for (int64_t row = rows.first; row < rows.end; ++row) {
      const int64_t x_row = row_start(x, sample, input_channel, rows.input_for(row));
      const int64_t y_row = row_start(y, sample, output_channel, row);
      for (int64_t column = columns.first; column < columns.end; ++column) {
        visit(x_row + columns.input_for(column),
              weight_at + (row * y.shape[3] + column) * position_stride, y_row + column);
      }
    }
  });
}

}  // namespace

void conv2d(const Call& call, const FerruleConvAttrs& attrs) {
  const View output = call.output();
  const std::vector<float> x = read_floats(call.input(0));
  const std::vector<float> weight = read_floats(call.input(1));
  std::vector<double> y(output.element_count());
  if (call.has_input(2)) {
    const std::vector<float> bias = read_floats(call.input(2));
    const int64_t repeats = call.input(2).rank == 1 ? output.shape[2] * output.shape[3] : 1;
    for (size_t i = 0; i < y.size(); ++i) y[i] = bias[i / repeats % bias.size()];
  }
  for_each_term(call.input(0), call.input(1), output, attrs,
                [&](int64_t x_at, int64_t weight_at, int64_t y_at) {
                  y[y_at] += double{x[x_at]} * weight[weight_at];
                });
  write_all(output, y);
}

void conv2d_input_grad(const Call& call, const FerruleConvAttrs& attrs) {
  const std::vector<float> dy = read_floats(call.input(0));
  const std::vector<float> weight = read_floats(call.input(1));
  std::vector<double> dx(call.output().element_count());
  for_each_term(call.output(), call.input(1), call.input(0), attrs,
                [&](int64_t x_at, int64_t weight_at, int64_t y_at) {
                  dx[x_at] += double{dy[y_at]} * weight[weight_at];
                });
  write_all(call.output(), dx);
}

void conv2d_weight_grad(const Call& call, const FerruleConvAttrs& attrs) {
  const std::vector<float> dy = read_floats(call.input(0));
  const std::vector<float> x = read_floats(call.input(1));
  std::vector<double> dweight(call.output().element_count());
  for_each_term(call.input(1), call.output(), call.input(0), attrs,
                [&](int64_t x_at, int64_t weight_at, int64_t y_at) {
                  dweight[weight_at] += double{dy[y_at]} * x[x_at];
                });
  write_all(call.output(), dweight);
}

void locally_connected2d(const Call& call, const FerruleConvAttrs& attrs) { conv2d(call, attrs); }

void locally_connected2d_input_grad(const Call& call, const FerruleConvAttrs& attrs) {
  conv2d_input_grad(call, attrs);
}

void locally_connected2d_weight_grad(const Call& call, const FerruleConvAttrs& attrs) {
  conv2d_weight_grad(call, attrs);
}

}  // namespace reference::kernels
