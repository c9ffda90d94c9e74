#include "entries/entry.hpp"

namespace ferrule::conformance {
namespace {

const EntryFamily kProducts{
    {"matmul", [](Arguments& in) { return matmul(in[0], in[1]); }},
    {"linear", [](Arguments& in) { return linear(in[0], in[1], in.optional(2)); }},
};

}  // namespace
}  // namespace ferrule::conformance
