#include "operators/common.hpp"
#include "operators/layers/window.hpp"

namespace ferrule::onnx {
namespace {

/// For each depth of the kernel, spreads every plane in two dimensions and adds it at its depth.
Tensor conv_transpose3d(const Tensor& x, const Tensor& weight, const Window& window,
                        const Dims& padding, int64_t groups) {
  const ConvTransposeOptions planar{.stride = part_of(window.strides, 1),
                                    .padding = part_of(padding, 1),
                                    .dilation = part_of(window.dilations, 1),
                                    .groups = groups};
  const int64_t depth = x.shape(2);
  const Tensor planes = flatten(transpose(x, 1, 2), 0, 1);
  const Tensor starts = along(
      arange(x.context(), 0, static_cast<double>(depth), 1, DType::i32) * window.strides[0], 1, 5);
  Tensor y;
  for (int64_t tap = 0; tap < window.kernel[0]; ++tap) {
    Tensor term = conv_transpose2d(planes, select(weight, 2, tap), {}, planar);
    term = reshape(term, joined({x.shape(0), depth}, part_of(term.shape(), 1)));
    Shape shape = term.shape();
    shape[1] = (depth - 1) * window.strides[0] + window.span(0);
    y = scatter_add(tap == 0 ? uniform(x.context(), shape, 0, x.dtype()) : y,
                    broadcast(starts + tap * window.dilations[0], term.shape()), term, 1);
  }
  return transpose(slice(y, 1, padding[0], y.shape(1) - padding[0]), 1, 2);
}

Tensor conv_transpose(const Call& call) {
  const Tensor x = call[0];
  const Tensor weight = call.of_rank(1, x.rank());
  const Window window(call, part_of(weight.shape(), 2));
  const size_t rank = window.kernel.size();
  const std::string automatic = call.text("auto_pad", "NOTSET");
  const Ints extra = call.ints("output_padding", Ints(rank));
  Ints wanted = call.ints("output_shape");
  if (wanted.size() == rank + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (rank > 3 || extra.size() != rank || (!wanted.empty() && wanted.size() != rank)) {
    refuse("its attributes do not fit {}, or that has more than 3 spatial dimensions", x);
  }
  // The ops crop both ends alike, and pad() does the rest.
  Dims both = window.before;
  Ints rest;
  for (int dim = window.rank(); dim-- > 0;) {
    const int64_t extent = checked("an extent", x.shape(dim + 2), 1);
    const int64_t full = (extent - 1) * window.strides[dim] + window.span(dim) +
                         checked("output_padding", extra[dim], 0);
    int64_t before = window.before[dim];
    int64_t after = window.after[dim];
    if (!wanted.empty() || automatic.starts_with("SAME")) {
      const int64_t total = full - (wanted.empty() ? extent * window.strides[dim]
                                                   : checked("output_shape", wanted[dim], 0));
      before = std::max<int64_t>(automatic == "SAME_UPPER" ? total / 2 : total - total / 2, 0);
      after = total - before;
    }
    after -= extra[dim];
    both[dim] = std::max<int64_t>(std::min(before, after), 0);
    rest.insert(rest.end(), {both[dim] - before, both[dim] - after});
  }
  const int64_t groups = call.integer("group", 1);
  Tensor y = rank == 3 ? conv_transpose3d(x, weight, window, both, groups)
                       : (rank == 1 ? conv_transpose1d : conv_transpose2d)(
                             x, weight, {}, {window.strides, both, 0, window.dilations, groups});
  if (std::ranges::count(rest, 0) != std::ssize(rest)) y = pad(y, rest);
  return call.has(2) ? y + along(call[2], 1, y.rank()) : y;
}

/// Adds each column's elements at the places of the padded image that its block covers.
Tensor col2im(const Call& call) {
  const Tensor x = call.of_rank(0, 3);
  const Shape image(call.ints(1));
  const Window window(call, Shape(call.ints(2)));
  if (image.rank() != window.rank()) refuse("its image and its block differ in rank");
  const Context& context = call.context();
  Tensor places = context.full({1, 1}, 0, DType::i32);
  Shape padded;
  for (int dim = 0; dim < image.rank(); ++dim) {
    const int64_t extent =
        checked("an extent", image[dim], 1) + window.before[dim] + window.after[dim];
    padded.push_back(extent);
    call.table_size(padded);
    const auto counting = [&](int64_t stop, int64_t step) {
      return arange(context, 0, static_cast<double>(stop), static_cast<double>(step), DType::i32);
    };
    const Tensor taps = counting(window.span(dim), window.dilations[dim]);
    const Tensor starts = counting(extent - window.span(dim) + 1, window.strides[dim]);
    const Tensor earlier = reshape(places * extent, {places.shape(0), 1, places.shape(1), 1});
    places = flatten(flatten(earlier + (along(taps, 1, 4) + starts), 2, 3), 0, 1);
  }
  const Tensor columns =
      reshape(x, {x.shape(0), x.shape(1) / places.shape(0), places.element_count()});
  const Shape planes = part_of(columns.shape(), 0, 2);
  const Tensor zeros = uniform(context, joined(planes, {padded.element_count()}), 0, x.dtype());
  Tensor y = reshape(scatter_add(zeros, broadcast(flatten(places), columns.shape()), columns, 2),
                     joined(planes, padded));
  for (int dim = 0; dim < image.rank(); ++dim)
    y = slice(y, dim + 2, window.before[dim], window.before[dim] + image[dim]);
  return y;
}

constexpr auto kConvolution = std::to_array<Operator>({
    {"Conv", 1, "DDd", kConvAttributes,
     [](const Call& call) { return convolve(call, call[0], call[1], call[2]); }},
    {"ConvTranspose", 1, "FFf",
     "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations group kernel_shape output_padding "
     "output_shape pads strides",
     conv_transpose},
    {"Col2Im", 18, "FSS", "dilations pads strides", col2im},
});

}  // namespace

Operators convolution_operators() { return kConvolution; }

}  // namespace ferrule::onnx
