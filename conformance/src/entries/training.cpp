#include "entries/entry.hpp"

namespace ferrule::conformance {
namespace {

/// Ferrule's losses are means, so a case may name that reduction and no other.
template <Tensor (*Loss)(const Tensor&, const Tensor&)>
Tensor call_loss(Arguments& in) {
  if (in.text("reduction", "mean") != "mean") {
    throw InvalidCase(R"(the attribute "reduction" must be "mean")");
  }
  return Loss(in[0], in[1]);
}

const EntryFamily kTraining{
    {"cross_entropy", call_loss<cross_entropy>},
    {"mse_loss", call_loss<mse_loss>},
    {"binarize", binarize},
};

}  // namespace
}  // namespace ferrule::conformance
