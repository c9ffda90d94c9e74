#include "operators/layers/window.hpp"

namespace ferrule::onnx {

Window::Window(const Call& call, const Shape& extents) : kernel(extents) {
  const auto read = [&](std::string_view name, size_t count, int64_t least) {
    Ints values = call.ints(name, Ints(count, least));
    if (values.size() != count)
      refuse("its {} needs {} entries, but has {}", name, count, values.size());
    for (const int64_t value : values) checked(name, value, least);
    return values;
  };
  if (kernel.empty()) refuse("its input needs a batch, channels and positions");
  for (const int64_t extent : kernel) checked("the kernel's size", extent, 1);
  strides = Dims(read("strides", kernel.size(), 1));
  dilations = Dims(read("dilations", kernel.size(), 1));
  const Ints pads = read("pads", 2 * kernel.size(), 0);
  before = Dims(std::span(pads).first(kernel.size()));
  after = Dims(std::span(pads).last(kernel.size()));
}

Window Window::over(const Call& call, const Shape& input, const Shape& extents) {
  Window window(call, extents);
  if (input.rank() != window.rank() + 2)
    refuse("the kernel {} does not fit an input of the shape {}", extents, input);
  const std::string automatic = call.text("auto_pad", "NOTSET");
  for (int dim = 0; dim < window.rank() && automatic != "NOTSET"; ++dim) {
    const int64_t last_start = (input[dim + 2] - 1) / window.strides[dim] * window.strides[dim];
    const int64_t total =
        automatic == "VALID" ? 0
                             : std::max<int64_t>(last_start + window.span(dim) - input[dim + 2], 0);
    window.before[dim] = automatic == "SAME_UPPER" ? total / 2 : total - total / 2;
    window.after[dim] = total - window.before[dim];
  }
  return window;
}

Tensor convolve(const Call& call, Tensor x, const Tensor& weight, const Tensor& bias) {
  const Window window = Window::over(call, x.shape(), part_of(weight.shape(), 2));
  if (window.rank() > 3) refuse("it supports up to 3 spatial dimensions, but got {}", x);
  // The ops pad both ends alike.
  Dims both = window.before;
  Ints rest;
  for (int dim = window.rank(); dim-- > 0;) {
    both[dim] = std::min(window.before[dim], window.after[dim]);
    rest.insert(rest.end(), {window.before[dim] - both[dim], window.after[dim] - both[dim]});
  }
  if (window.before != window.after) x = pad(x, rest);
  const auto op = window.rank() == 1 ? conv1d : window.rank() == 2 ? conv2d : conv3d;
  return op(x, weight, bias, {window.strides, both, window.dilations, call.integer("group", 1)});
}

}  // namespace ferrule::onnx
