#include "entries/entry.hpp"

namespace ferrule::conformance {
namespace {

const EntryFamily kRandom{
    {"random_key",
     [](Arguments& in) {
       return random_key(in.context(), {.value = static_cast<uint64_t>(in.integer("seed", 0)),
                                        .stream = static_cast<uint64_t>(in.integer("stream", 0))});
     }},
    {"random",
     [](Arguments& in) {
       using enum Distribution::Kind;
       const Distribution distribution{.kind = in.flag("normal") ? normal : uniform,
                                       .offset = in.real("offset", 0),
                                       .scale = in.real("scale", 1)};
       return random(in[0], in.dims("shape"), distribution, in.dtype("dtype", "f32"),
                     in.integer("first_index", 0));
     }},
};

}  // namespace
}  // namespace ferrule::conformance
