#include "cases/entries/entry.hpp"

namespace ferrule::conformance {
namespace {

Tensor call_attention(Arguments& in) {
  AttentionOptions options{.causal = in.flag("causal"),
                           .window = in.integer("window", 0),
                           .softcap = in.real("softcap", 0)};
  if (in.has("scale")) options.scale = in.real("scale");
  in.flag("enable_gqa");  // Heads may always be grouped.
  if (!in.flag("is_causal")) return attention(in[0], in[1], in[2], options);

  // PyTorch's flag aligns the first query to the first key, so no query sees the keys beyond.
  options.causal = true;
  const int64_t queries = in[0].shape(2);
  return attention(in[0], slice(in[1], 2, 0, queries), slice(in[2], 2, 0, queries), options);
}

const EntryFamily kProducts{
    {"matmul", [](Arguments& in) { return matmul(in[0], in[1]); }},
    {"linear", [](Arguments& in) { return linear(in[0], in[1], in.optional(2)); }},

    {"rope",
     [](Arguments& in) {
       return rope(in[0], in[1], in[2], {.interleaved = in.flag("interleaved")});
     }},
    {"attention", call_attention},
};

}  // namespace
}  // namespace ferrule::conformance
