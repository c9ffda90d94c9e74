#include "entries/entry.hpp"

namespace ferrule::conformance {
namespace {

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
};

}  // namespace
}  // namespace ferrule::conformance
