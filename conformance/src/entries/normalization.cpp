#include <limits>

#include "entries/entry.hpp"

namespace ferrule::conformance {
namespace {

/// The ops take the normalized shape from the weight, so without one it is made of ones.
Tensor norm_weight(Arguments& in) {
  Tensor weight = in.optional(1);
  if (!in.has("normalized_shape")) return weight;
  const Shape shape = in.dims("normalized_shape");
  if (!weight.defined()) return in.context().ones(shape, in[0].dtype());
  if (weight.shape() != shape) throw InputError("the weight does not have the normalized_shape");
  return weight;
}

Tensor call_layer_norm(Arguments& in) {
  return layer_norm(in[0], norm_weight(in), in.optional(2), in.real("eps", 1e-5));
}

Tensor call_rms_norm(Arguments& in) {
  return rms_norm(in[0], norm_weight(in), in.real("eps", std::numeric_limits<float>::epsilon()));
}

Tensor call_batch_norm(Arguments& in) {
  const Tensor mean = in.optional(3);
  const Tensor variance = in.optional(4);
  const bool training = in.flag("training");
  in.real("momentum", 0);  // It moves the running statistics, and not the result.
  return batch_norm(in[0], in.optional(1), in.optional(2), training ? Tensor() : mean,
                    training ? Tensor() : variance, in.real("eps", 1e-5));
}

Tensor call_dropout(Arguments& in) {
  const double p = in.real("p", 0.5);
  const Tensor dropped = dropout(in[0], p, in.optional(1));
  return in.flag("training", true) ? dropped : in[0];
}

const EntryFamily kNormalization{
    {"layer_norm", call_layer_norm},
    {"rms_norm", call_rms_norm},
    {"batch_norm", call_batch_norm},
    {"dropout", call_dropout},
};

}  // namespace
}  // namespace ferrule::conformance
