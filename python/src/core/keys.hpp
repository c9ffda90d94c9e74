// The keywords that an op and its layer share.
#pragma once

#include "binding/define.hpp"

namespace ferrule::python {

template <class Function, class... Arguments>
void define_pool(nb::module_& module, const char* name, Function function, const char* doc,
                 const Arguments&... arguments) {
  using O = PoolOptions;
  define_with(module, name, function, doc, std::tuple(arguments..., "kernel"_a),
              key("stride", &O::stride), key("padding", &O::padding), key("dilation", &O::dilation),
              key("ceil_mode", &O::ceil_mode), key("count_include_pad", &O::count_include_pad));
}

template <class Function, class... Arguments>
void define_xielu(nb::module_& module, Function function, const Arguments&... arguments) {
  using O = XieluOptions;
  define_with(module, "xielu", function,
              "beta * x + (alpha_p * x * x if x > 0 else alpha_n * (expm1(min(x, eps)) - x))",
              std::tuple(arguments...), key("alpha_p", &O::alpha_p), key("alpha_n", &O::alpha_n),
              key("beta", &O::beta), key("eps", &O::eps));
}

/// One factor for both the height and the width, or one each.
using ScaleFactor = std::variant<double, std::array<double, 2>>;
inline std::array<double, 2> both_factors(const ScaleFactor& factor) {
  const auto* one = std::get_if<double>(&factor);
  return one != nullptr ? std::array{*one, *one} : std::get<1>(factor);
}

template <class Function, class... Arguments>
void define_upsample(nb::module_& module, Function function, const Arguments&... arguments) {
  define_with(module, "upsample2d", function, "Multiplies the height and the width, rounding down.",
              std::tuple(arguments..., "scale_factor"_a), key("mode", &UpsampleOptions::mode),
              key("align_corners", &UpsampleOptions::align_corners));
}

}  // namespace ferrule::python
