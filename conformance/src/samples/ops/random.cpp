#include <cmath>

#include "samples/precision.hpp"
#include "samples/suite.hpp"

namespace ferrule::conformance {
namespace {

void add_draw(Suite& suite, DType dtype, Form form, const FerruleRandomAttrs& attrs) {
  form.label = (attrs.normal != 0 ? "normal_" : "uniform_") + form.label;
  suite.add(dtype, form, [=](Generator& generator) {
    return Sample{.attrs = attrs,
                  .inputs = {generator.as(DType::i32).random({4}, form.first)},
                  .result = {form.shape, dtype}};
  });
}

void add_random(Suite& suite) {
  for (const DType dtype : kFloats) {
    for (const int64_t normal : {0, 1}) {
      for (const Form& form : standard_forms(dtype)) {
        add_draw(suite, dtype, form, {.normal = normal, .offset = -0.3, .scale = 1.7});
      }
      // Within a group of four words, and across the carry into the counter's high half.
      for (const int64_t first : Shape{1, 2, 3, (int64_t{1} << 34) - 21, int64_t{1} << 62}) {
        add_draw(suite, dtype, {numbered("from", first), {69}},
                 {.normal = normal, .scale = 1, .first_index = first});
      }
      add_draw(suite, dtype, {"no_scale", {37}}, {.normal = normal, .offset = 0.7});
      add_draw(suite, dtype, {"denormal", {37}}, {.normal = normal, .scale = 1e-40});
    }
  }
}

// Uniform draws are exact. A normal one is a radius of at most sqrt(48 log 2) times a cosine, whose
// error is absolute: that of its polynomial and the radius, and of an angle up to 2 pi.
Values random_bounds(const Evidence& evidence) {
  const auto attrs = evidence.sample.attrs.as<FerruleRandomAttrs>();
  // In f32, the attributes, the product and the sum are rounded, unless the draw is only scaled by
  // a power of two.
  int exponent = 0;
  const bool rounds = assumed_precision().lacks_fp64 &&
                      (attrs.offset != 0 || std::abs(std::frexp(attrs.scale, &exponent)) != 0.5);
  if (attrs.normal == 0 && !rounds) return {};
  const double error = attrs.scale * ulps(2 * kFunctionUlps, std::sqrt(48 * std::log(2.0)));
  Values bounds = evidence.want;
  for (double& bound : bounds) {
    const double terms = std::abs(attrs.offset) + std::abs(bound - attrs.offset);
    bound = attrs.normal != 0 ? error + ulps(1, bound) : 0;
    if (rounds) bound += ulps(2, terms);
  }
  return bounds;
}

const OpSamples kRandom(FERRULE_OP_RANDOM, add_random, random_bounds);

}  // namespace
}  // namespace ferrule::conformance
