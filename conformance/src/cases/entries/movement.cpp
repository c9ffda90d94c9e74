#include "cases/entries/entry.hpp"

namespace ferrule::conformance {
namespace {

Tensor call_slice(Arguments& in) {
  if (!in.has("dim")) {
    return slice_block(in[0], in.dims("start"), in.dims("stop"), in.dims("step", {}));
  }
  return slice(in[0], in.integer("dim"), in.integer("start", 0), in.integer("stop", INT64_MAX),
               in.integer("step", 1));
}

/// PyTorch takes several dimensions, or all by default, and keeps those whose extent is not 1.
Tensor call_squeeze(Arguments& in) {
  const Tensor& x = in[0];
  const bool takes_all = !in.has("dim");
  const int rank = std::max(x.rank(), 1);
  std::vector<bool> named(rank, takes_all);
  for (const int64_t dim : in.dims("dim", {})) {
    if (dim < -rank || dim >= rank) return squeeze(x, dim);  // which refuses it
    named[(dim + rank) % rank] = true;
  }
  Tensor y = x;
  for (int dim = x.rank() - 1; dim >= 0; --dim) {
    if (named[dim] && x.shape(dim) == 1) y = squeeze(y, dim);
  }
  return y;
}

const EntryFamily kMovement{
    {"cast", [](Arguments& in) { return cast(in[0], in.dtype("dtype")); }},
    {"copy", copy},
    {"contiguous", contiguous},
    {"fill_in_place",
     [](Arguments& in) {
       const double value = in.real("value");
       Tensor x = copy(in[0]);
       fill_in_place(x, value);
       return x;
     }},
    {"concat", [](Arguments& in) { return concat(in.all(), in.integer("dim", 0)); }},
    {"slice_write", [](Arguments& in) { return slice_write(in[0], in[1], in.dims("start", {})); }},
    {"slice_write_in_place",
     [](Arguments& in) {
       const Dims start = in.dims("start", {});
       const Tensor& source = in[1];
       Tensor x = copy(in[0]);
       slice_write_in_place(x, source, start);
       return x;
     }},
    {"gather", [](Arguments& in) { return gather(in[0], in[1], in.integer("dim")); }},
    {"index_select",
     [](Arguments& in) { return index_select(in[0], in[1], in.integer("dim", 0)); }},
    {"tril", [](Arguments& in) { return tril(in[0], in.integer("diagonal", 0)); }},
    {"scatter_add",
     [](Arguments& in) { return scatter_add(in[0], in[1], in[2], in.integer("dim")); }},

    {"reshape", [](Arguments& in) { return reshape(in[0], in.dims("shape")); }},
    {"flatten",
     [](Arguments& in) {
       return flatten(in[0], in.integer("start_dim", 0), in.integer("end_dim", -1));
     }},
    {"squeeze", call_squeeze},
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
