#include <limits>

#include "cases/entries/entry.hpp"

namespace ferrule::conformance {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();

Gelu gelu_form(Arguments& in) {
  return in.choice("approximate", {"none", "tanh"}) == "none" ? Gelu::exact : Gelu::tanh;
}

XieluOptions xielu_options(Arguments& in) {
  const XieluOptions defaults;
  return {.alpha_p = in.real("alpha_p", defaults.alpha_p),
          .alpha_n = in.real("alpha_n", defaults.alpha_n),
          .beta = in.real("beta", defaults.beta),
          .eps = in.real("eps", defaults.eps)};
}

Tensor call_unpack_bits(Arguments& in) {
  return unpack_bits(in[0], in.real("zero", 0), in.real("one", 1), in.dtype("dtype", "f32"));
}

const EntryFamily kElementwise{
    {"abs", abs},
    {"sign", sign},
    {"clamp",
     [](Arguments& in) {
       return clamp(in[0], in.real("min", -kUnbounded), in.real("max", kUnbounded));
     }},
    {"clamp_in_place",
     [](Arguments& in) {
       const double min = in.real("min", -kUnbounded);
       const double max = in.real("max", kUnbounded);
       Tensor x = copy(in[0]);
       clamp_in_place(x, min, max);
       return x;
     }},
    {"lt", [](Arguments& in) { return lt(in[0], in.real("value")); }},
    {"ge", [](Arguments& in) { return ge(in[0], in.real("value")); }},

    {"neg", neg},
    {"add", add},
    {"sub", sub},
    {"mul", mul},
    {"div", div},
    {"pow", [](Arguments& in) { return pow(in[0], in.operand(1, "exponent")); }},
    {"maximum", maximum},
    {"minimum", minimum},
    {"eq", eq},
    {"where", [](Arguments& in) { return where(in[0], in[1], in.operand(2, "other")); }},

    {"sqrt", sqrt},
    {"rsqrt", rsqrt},
    {"exp", exp},
    {"expm1", expm1},
    {"log", log},
    {"log2", log2},
    {"log10", log10},
    {"sin", sin},
    {"cos", cos},
    {"tanh", tanh},
    {"erf", erf},

    {"relu", relu},
    {"leaky_relu",
     [](Arguments& in) { return leaky_relu(in[0], in.real("negative_slope", 0.01)); }},
    {"elu", [](Arguments& in) { return elu(in[0], in.real("alpha", 1)); }},
    {"sigmoid", sigmoid},
    {"silu", silu},
    {"gelu", [](Arguments& in) { return gelu(in[0], gelu_form(in)); }},
    {"xielu", [](Arguments& in) { return xielu(in[0], xielu_options(in)); }},
    {"softmax", [](Arguments& in) { return softmax(in[0], in.integer("dim", -1)); }},
    {"log_softmax", [](Arguments& in) { return log_softmax(in[0], in.integer("dim", -1)); }},

    {"pack_bits", pack_bits},
    {"unpack_bits", call_unpack_bits},

    {"random_key",
     [](Arguments& in) {
       return random_key(in.context(), {.value = static_cast<uint64_t>(in.integer("seed", 0)),
                                        .stream = static_cast<uint64_t>(in.integer("stream", 0))});
     }},
    {"random",
     [](Arguments& in) {
       using enum Distribution::Kind;
       const Distribution distribution{.kind = in.flag("normal") ? normal : uniform,
                                       .offset = in.real("offset", 0),
                                       .scale = in.real("scale", 1)};
       return random(in[0], in.dims("shape"), distribution, in.dtype("dtype", "f32"),
                     in.integer("first_index", 0));
     }},
};

}  // namespace
}  // namespace ferrule::conformance
