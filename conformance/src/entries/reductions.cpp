#include "entries/entry.hpp"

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
};

}  // namespace
}  // namespace ferrule::conformance
