#include "entries/entry.hpp"

namespace ferrule::conformance {
namespace {

Tensor call_unpack_bits(Arguments& in) {
  return unpack_bits(in[0], in.real("zero", 0), in.real("one", 1), in.dtype("dtype", "f32"));
}

const EntryFamily kBits{
    {"pack_bits", pack_bits},
    {"unpack_bits", call_unpack_bits},
};

}  // namespace
}  // namespace ferrule::conformance
