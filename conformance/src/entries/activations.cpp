#include "entries/entry.hpp"

namespace ferrule::conformance {
namespace {

Gelu gelu_form(Arguments& in) {
  const std::string approximate = in.text("approximate", "none");
  if (approximate == "none") return Gelu::exact;
  if (approximate == "tanh") return Gelu::tanh;
  throw InvalidCase(R"(the attribute "approximate" must be "none" or "tanh")");
}

XieluOptions xielu_options(Arguments& in) {
  const XieluOptions defaults;
  return {.alpha_p = in.real("alpha_p", defaults.alpha_p),
          .alpha_n = in.real("alpha_n", defaults.alpha_n),
          .beta = in.real("beta", defaults.beta),
          .eps = in.real("eps", defaults.eps)};
}

const EntryFamily kActivations{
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
};

}  // namespace
}  // namespace ferrule::conformance
