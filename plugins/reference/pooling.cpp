// Pooling and its gradients.
#include <cmath>
#include <limits>
#include <vector>

#include "kernels.hpp"

namespace reference::kernels {
namespace {

struct Window {
  /// Row-major indices into y, and into x for the elements that are not padding.
  int64_t y_at = 0;
  std::vector<int64_t> x_at;
  double divisor = 0;
};

template <typename Visit>
void for_each_window(const View& x, const View& y, const FerrulePoolAttrs& attrs, Visit visit) {
  const int64_t height = x.shape[2];
  const int64_t width = x.shape[3];
  Window window;
  for_each_position(y.shape, 4, [&](const Coordinates& at) {
    window.x_at.clear();
    window.divisor = 0;
    const int64_t plane = at[0] * x.shape[1] + at[1];
    for_each_position({attrs.kernel_size[0], attrs.kernel_size[1]}, 2, [&](const Coordinates& tap) {
      const int64_t row = at[2] * attrs.stride[0] + tap[0] * attrs.dilation[0] - attrs.padding[0];
      const int64_t column =
          at[3] * attrs.stride[1] + tap[1] * attrs.dilation[1] - attrs.padding[1];
      const bool inside = row >= 0 && row < height && column >= 0 && column < width;
      const bool in_padding = row < height + attrs.padding[0] && column < width + attrs.padding[1];
      if (inside) window.x_at.push_back((plane * height + row) * width + column);
      if (inside || (in_padding && attrs.count_include_pad != 0)) ++window.divisor;
    });
    visit(window);
    ++window.y_at;
  });
}

/// The index of the first NaN, or else of the first largest element. The window is not empty.
int64_t winner(const std::vector<float>& x, const Window& window) {
  int64_t best = window.x_at.front();
  for (const int64_t at : window.x_at) {
    if (std::isnan(x[at])) return at;
    if (x[at] > x[best]) best = at;
  }
  return best;
}

}  // namespace

void max_pool2d(const Call& call, const FerrulePoolAttrs& attrs) {
  const std::vector<float> x = read_floats(call.input());
  std::vector<double> y(call.output().element_count(), -std::numeric_limits<double>::infinity());
  for_each_window(call.input(), call.output(), attrs, [&](const Window& window) {
    if (!window.x_at.empty()) y[window.y_at] = x[winner(x, window)];
  });
  write_all(call.output(), y);
}

void max_pool2d_grad(const Call& call, const FerrulePoolAttrs& attrs) {
  const std::vector<float> dy = read_floats(call.input(0));
  const std::vector<float> x = read_floats(call.input(1));
  std::vector<double> dx(x.size());
  for_each_window(call.input(1), call.input(0), attrs, [&](const Window& window) {
    if (!window.x_at.empty()) dx[winner(x, window)] += dy[window.y_at];
  });
  write_all(call.output(), dx);
}

void avg_pool2d(const Call& call, const FerrulePoolAttrs& attrs) {
  const std::vector<float> x = read_floats(call.input());
  std::vector<double> y(call.output().element_count());
  for_each_window(call.input(), call.output(), attrs, [&](const Window& window) {
    for (const int64_t at : window.x_at) y[window.y_at] += x[at];
    y[window.y_at] /= window.divisor;
  });
  write_all(call.output(), y);
}

void avg_pool2d_grad(const Call& call, const FerrulePoolAttrs& attrs) {
  const std::vector<float> dy = read_floats(call.input());
  std::vector<double> dx(call.output().element_count());
  for_each_window(call.output(), call.input(), attrs, [&](const Window& window) {
    for (const int64_t at : window.x_at) dx[at] += dy[window.y_at] / window.divisor;
  });
  write_all(call.output(), dx);
}

}  // namespace reference::kernels
