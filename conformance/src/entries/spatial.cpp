#include "entries/entry.hpp"

namespace ferrule::conformance {
namespace {

template <Tensor (*Convolve)(const Tensor&, const Tensor&, const Tensor&, const ConvOptions&)>
Tensor call_convolution(Arguments& in) {
  return Convolve(in[0], in[1], in.optional(2),
                  {.stride = in.dims("stride", {1}),
                   .padding = in.dims("padding", {0}),
                   .dilation = in.dims("dilation", {1}),
                   .groups = in.integer("groups", 1)});
}

const EntryFamily kSpatial{
    {"conv1d", call_convolution<conv1d>},
    {"conv2d", call_convolution<conv2d>},
};

}  // namespace
}  // namespace ferrule::conformance
