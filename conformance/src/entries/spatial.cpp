#include "entries/entry.hpp"

namespace ferrule::conformance {
namespace {

/// The padding that keeps each extent. Where that is odd, x gets one more zero at its end.
Dims same_padding(Tensor& x, const Tensor& weight, const ConvOptions& options) {
  if (std::ranges::any_of(options.stride.values(), [](int64_t stride) { return stride != 1; })) {
    throw InputError(R"(padding "same" needs a stride of 1)");
  }
  const Dims& dilation = options.dilation.values();
  Dims padding;
  for (int dim = 2; dim < weight.rank() && !dilation.empty(); ++dim) {
    const int64_t total = dilation[padding.size() % dilation.size()] * (weight.shape(dim) - 1);
    padding.push_back(total / 2);
    const int from_end = dim - weight.rank();
    if (total % 2 == 1) x = transpose(pad2d(transpose(x, from_end), {0, 1, 0, 0}), from_end);
  }
  return padding;
}

template <Tensor (*Convolve)(const Tensor&, const Tensor&, const Tensor&, const ConvOptions&)>
Tensor call_convolution(Arguments& in) {
  Tensor x = in[0];
  const Tensor& weight = in[1];
  const Tensor bias = in.optional(2);
  ConvOptions options{.stride = in.dims("stride", {1}),
                      .dilation = in.dims("dilation", {1}),
                      .groups = in.integer("groups", 1)};
  if (!in.has_text("padding")) {
    options.padding = in.dims("padding", {0});
  } else if (in.text("padding") == "same") {
    options.padding = same_padding(x, weight, options);
  } else if (in.text("padding") != "valid") {
    throw InvalidCase(R"(the attribute "padding" must be integers, "same" or "valid")");
  }
  return Convolve(x, weight, bias, options);
}

template <auto Convolve>
Tensor call_transposed(Arguments& in) {
  return Convolve(in[0], in[1], in.optional(2),
                  {.stride = in.dims("stride", {1}),
                   .padding = in.dims("padding", {0}),
                   .output_padding = in.dims("output_padding", {0}),
                   .dilation = in.dims("dilation", {1}),
                   .groups = in.integer("groups", 1)});
}

const EntryFamily kSpatial{
    {"conv1d", call_convolution<conv1d>},
    {"conv2d", call_convolution<conv2d>},
    {"conv3d", call_convolution<conv3d>},
    {"conv_transpose1d", call_transposed<conv_transpose1d>},
    {"conv_transpose2d", call_transposed<conv_transpose2d>},
};

}  // namespace
}  // namespace ferrule::conformance
