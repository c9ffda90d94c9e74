#include "entries/entry.hpp"

namespace ferrule::conformance {
namespace {

Tensor call_locally_connected2d(Arguments& in) {
  return locally_connected2d(in[0], in[1], in.optional(2),
                             {.stride = in.dims("stride", {1}),
                              .padding = in.dims("padding", {0}),
                              .dilation = in.dims("dilation", {1})});
}

const EntryFamily kLocallyConnected{
    {"locally_connected2d", call_locally_connected2d},
};

}  // namespace
}  // namespace ferrule::conformance
