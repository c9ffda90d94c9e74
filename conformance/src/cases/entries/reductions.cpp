#include <limits>

#include "base/refuse.hpp"
#include "cases/entries/entry.hpp"

namespace ferrule::conformance {
namespace {

template <Tensor (*Reduce)(const Tensor&, const Dims&, bool)>
Tensor call_reduction(Arguments& in) {
  const Dims dims = in.dims("dim", {});
  const bool keepdim = in.flag("keepdim");
  return Reduce(in.has("dtype") ? cast(in[0], in.dtype("dtype")) : in[0], dims, keepdim);
}

Tensor call_argmax(Arguments& in) {
  const bool keepdim = in.flag("keepdim");
  if (in.has("dim")) return argmax(in[0], in.integer("dim"), keepdim);
  // With no dimension, PyTorch searches the flattened tensor.
  Shape shape;
  while (keepdim && shape.rank() < in[0].rank()) shape.push_back(1);
  return reshape(argmax(reshape(in[0], {-1}), 0), shape);
}

/// The ops take the normalized shape from the weight, so without one it is made of ones.
Tensor norm_weight(Arguments& in) {
  Tensor weight = in.optional(1);
  if (!in.has("normalized_shape")) return weight;
  const Shape shape = in.dims("normalized_shape");
  if (!weight.defined()) return in.context().ones(shape, in[0].dtype());
  if (weight.shape() != shape) refuse("the weight does not have the normalized_shape");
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

/// Ferrule's losses are means, so a case may name that reduction and no other.
template <Tensor (*Loss)(const Tensor&, const Tensor&)>
Tensor call_loss(Arguments& in) {
  in.choice("reduction", {"mean"});
  return Loss(in[0], in[1]);
}

const EntryFamily kReductions{
    {"sum", call_reduction<sum>},
    {"mean", call_reduction<mean>},
    {"amax", call_reduction<amax>},
    {"var",
     [](Arguments& in) {
       const double correction = in.real("correction", in.flag("unbiased", true) ? 1 : 0);
       return var(in[0], in.dims("dim", {}),
                  {.keepdim = in.flag("keepdim"), .correction = correction});
     }},
    {"argmax", call_argmax},

    {"layer_norm", call_layer_norm},
    {"rms_norm", call_rms_norm},
    {"batch_norm", call_batch_norm},
    {"dropout", call_dropout},

    {"cross_entropy", call_loss<cross_entropy>},
    {"mse_loss", call_loss<mse_loss>},
    {"binarize", binarize},
};

}  // namespace
}  // namespace ferrule::conformance
