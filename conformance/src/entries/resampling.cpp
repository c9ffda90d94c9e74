#include <cmath>

#include "entries/entry.hpp"

namespace ferrule::conformance {
namespace {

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
  const std::string mode = in.text("mode", "nearest");
  if (mode != "nearest" && mode != "bilinear") {
    throw InvalidCase(R"(the attribute "mode" must be "nearest" or "bilinear")");
  }
  if (in.flag("antialias")) throw InvalidCase("upsample2d has no antialiasing");
  return upsample2d(in[0], scale_factors(in),
                    {.mode = mode == "nearest" ? Interpolation::nearest : Interpolation::bilinear,
                     .align_corners = in.flag("align_corners")});
}

Tensor call_pad2d(Arguments& in) {
  if (in.text("mode", "constant") != "constant") {
    throw InvalidCase(R"(the attribute "mode" must be "constant")");
  }
  Dims pad = in.dims("pad");
  if (pad.size() == 2) pad = {pad[0], pad[1], 0, 0};
  return pad2d(in[0], pad, in.real("value", 0));
}

const EntryFamily kResampling{
    {"upsample2d", call_upsample2d},
    {"pad2d", call_pad2d},
    {"im2col",
     [](Arguments& in) {
       return im2col(in[0], in.dims("kernel_size"),
                     {.stride = in.dims("stride", {1}),
                      .padding = in.dims("padding", {0}),
                      .dilation = in.dims("dilation", {1})});
     }},
};

}  // namespace
}  // namespace ferrule::conformance
