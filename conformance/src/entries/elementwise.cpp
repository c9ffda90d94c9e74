#include <limits>

#include "entries/entry.hpp"

namespace ferrule::conformance {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

const EntryFamily kElementwise{
    {"abs", abs},
    {"sign", sign},
    {"clamp",
     [](Arguments& in) {
       return clamp(in[0], in.real("min", -kInfinity), in.real("max", kInfinity));
     }},
    {"clamp_in_place",
     [](Arguments& in) {
       const double min = in.real("min", -kInfinity);
       const double max = in.real("max", kInfinity);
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
};

}  // namespace
}  // namespace ferrule::conformance
