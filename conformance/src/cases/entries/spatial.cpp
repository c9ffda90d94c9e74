#include <cmath>

#include "cases/entries/entry.hpp"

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

WindowOptions window_options(Arguments& in) {
  return {in.dims("stride", {1}), in.dims("padding", {0}), in.dims("dilation", {1})};
}

Tensor call_locally_connected2d(Arguments& in) {
  return locally_connected2d(in[0], in[1], in.optional(2), window_options(in));
}

PoolOptions pool_options(Arguments& in) {
  PoolOptions options{.padding = in.dims("padding", {0}), .ceil_mode = in.flag("ceil_mode")};
  // PyTorch's default stride is null in some forms and an empty list in others.
  if (const Dims stride = in.dims("stride", {}); !stride.empty()) options.stride = stride;
  return options;
}

Tensor call_max_pool2d(Arguments& in) {
  PoolOptions options = pool_options(in);
  options.dilation = in.dims("dilation", {1});
  if (in.flag("return_indices")) throw InvalidCase("max_pool2d returns no indices");
  return max_pool2d(in[0], in.dims("kernel_size"), options);
}

Tensor call_avg_pool2d(Arguments& in) {
  PoolOptions options = pool_options(in);
  options.count_include_pad = in.flag("count_include_pad", true);
  if (in.has("divisor_override")) throw InvalidCase("avg_pool2d has no divisor_override");
  return avg_pool2d(in[0], in.dims("kernel_size"), options);
}

std::array<double, 2> pair_of(Arguments& in, const std::string& name) {
  const std::vector<double> values = in.reals(name);
  if (values.empty() || values.size() > 2) {
    throw InvalidCase("the attribute \"" + name + "\" must be one number or two");
  }
  return {values.front(), values.back()};
}

std::array<double, 2> scale_factors(Arguments& in) {
  const bool has_size = in.has("size");
  if (has_size == in.has("scale_factor")) {
    throw InvalidCase(R"(give either the attribute "size" or "scale_factor")");
  }
  const bool recomputes = in.flag("recompute_scale_factor");
  std::array<double, 2> factors = pair_of(in, has_size ? "size" : "scale_factor");
  if (in[0].rank() != 4 || (!has_size && !recomputes)) return factors;
  for (const int axis : {0, 1}) {
    const auto from = static_cast<double>(in[0].shape(axis + 2));
    const double to = has_size ? factors[axis] : std::floor(from * factors[axis]);
    factors[axis] = to / from;
    // The op rounds the extent down, so the quotient must not fall short.
    if (from * factors[axis] < to) factors[axis] = std::nextafter(factors[axis], HUGE_VAL);
  }
  return factors;
}

Tensor call_upsample2d(Arguments& in) {
  const std::string mode = in.choice("mode", {"nearest", "bilinear"});
  if (in.flag("antialias")) throw InvalidCase("upsample2d has no antialiasing");
  return upsample2d(in[0], scale_factors(in),
                    {.mode = mode == "nearest" ? Interpolation::nearest : Interpolation::bilinear,
                     .align_corners = in.flag("align_corners")});
}

Tensor call_pad2d(Arguments& in) {
  in.choice("mode", {"constant"});
  Dims pad = in.dims("pad");
  if (pad.size() == 2) pad = {pad[0], pad[1], 0, 0};
  return pad2d(in[0], pad, in.real("value", 0));
}

const EntryFamily kSpatial{
    {"conv1d", call_convolution<conv1d>},
    {"conv2d", call_convolution<conv2d>},
    {"conv3d", call_convolution<conv3d>},
    {"conv_transpose1d", call_transposed<conv_transpose1d>},
    {"conv_transpose2d", call_transposed<conv_transpose2d>},

    {"locally_connected2d", call_locally_connected2d},

    {"max_pool2d", call_max_pool2d},
    {"avg_pool2d", call_avg_pool2d},

    {"upsample2d", call_upsample2d},
    {"pad2d", call_pad2d},
    {"im2col",
     [](Arguments& in) { return im2col(in[0], in.dims("kernel_size"), window_options(in)); }},
};

}  // namespace
}  // namespace ferrule::conformance
