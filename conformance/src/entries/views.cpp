#include "entries/entry.hpp"

namespace ferrule::conformance {
namespace {

Tensor call_slice(Arguments& in) {
  if (!in.has("dim")) return slice(in[0], in.dims("start"), in.dims("stop"), in.dims("step", {}));
  return slice(in[0], in.integer("dim"), in.integer("start", 0), in.integer("stop", INT64_MAX),
               in.integer("step", 1));
}

const EntryFamily kViews{
    {"reshape", [](Arguments& in) { return reshape(in[0], in.dims("shape")); }},
    {"flatten",
     [](Arguments& in) {
       return flatten(in[0], in.integer("start_dim", 0), in.integer("end_dim", -1));
     }},
    {"squeeze", [](Arguments& in) { return squeeze(in[0], in.integer("dim")); }},
    {"unsqueeze", [](Arguments& in) { return unsqueeze(in[0], in.integer("dim")); }},
    {"transpose",
     [](Arguments& in) {
       return transpose(in[0], in.integer("dim0", -2), in.integer("dim1", -1));
     }},
    {"permute", [](Arguments& in) { return permute(in[0], in.dims("dims")); }},
    {"broadcast", [](Arguments& in) { return broadcast(in[0], in.dims("shape")); }},
    {"slice", call_slice},
    {"split",
     [](Arguments& in) { return split(in[0], in.integer("split_size"), in.integer("dim", 0)); }},
    {"unfold",
     [](Arguments& in) {
       return unfold(in[0], in.integer("dim"), in.integer("size"), in.integer("step"));
     }},
};

}  // namespace
}  // namespace ferrule::conformance
