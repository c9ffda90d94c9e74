// Ferrule can only add floats at indices, so other writes select from the old and the new slices.
#include <numeric>

#include "operators/common.hpp"
#include "operators/movement/places.hpp"

namespace ferrule::onnx {
namespace {

/// x with the slices of `updates` at their places along dimension 0. The last of equals wins.
Tensor overwritten(const Call& call, const Tensor& x, const Ints& places, const Tensor& updates) {
  Ints sources(call.table_size({x.shape(0) + updates.shape(0)}) - updates.shape(0));
  std::iota(sources.begin(), sources.end(), 0);
  for (int64_t update = 0; update < std::ssize(places); ++update) {
    sources[places[update]] = x.shape(0) + update;
  }
  return index_select(concat({x, updates}), call.table(sources));
}

Tensor combined(const Call& call, Tensor x, const Ints& places, const Tensor& updates) {
  const std::string reduction = call.text("reduction", "none");
  if (reduction == "none") return overwritten(call, x, places, updates);
  if (reduction == "add" && is_float(x.dtype())) {
    return scatter_add(x, broadcast(along(call.table(places), 0, x.rank()), updates.shape()),
                       updates, 0);
  }
  const auto combine = reduction == "add"   ? add
                       : reduction == "mul" ? mul
                       : reduction == "max" ? maximum
                                            : minimum;
  // Round n has the nth update of each place.
  std::vector<Ints> rounds;
  std::vector<size_t> seen(call.table_size({x.shape(0)}));
  for (int64_t update = 0; update < std::ssize(places); ++update) {
    const size_t round = seen[places[update]]++;
    if (round == rounds.size()) rounds.emplace_back();
    rounds[round].push_back(update);
  }
  for (const Ints& round : rounds) {
    Ints targets;
    for (const int64_t update : round) targets.push_back(places[update]);
    x = overwritten(
        call, x, targets,
        combine(index_select(x, call.table(targets)), index_select(updates, call.table(round))));
  }
  return x;
}

Tensor scatter_tuples(const Call& call) {
  const Tensor x = call[0];
  const auto [places, indexed] = places_of_tuples(call, 0);
  const Tensor updates =
      reshape(call[2], joined({std::ssize(places)}, part_of(x.shape(), indexed)));
  return reshape(combined(call, flatten(x, 0, indexed - 1), places, updates), x.shape());
}

Tensor scatter_elements(const Call& call) {
  const Tensor x = call[0];
  const Tensor updates = call[2];
  const int64_t axis = call.axis(x.rank(), 0);
  if (call.shape(1) != updates.shape() || updates.rank() != x.rank()) {
    refuse("indices of the shape {} and updates {} do not fit {}", call.shape(1), updates, x);
  }
  if (call.text("reduction", "") == "add" && is_float(x.dtype())) {
    Shape covered = x.shape();
    covered[axis] = updates.shape(axis);
    if (covered == updates.shape())
      return scatter_add(x, call.indices(1, x.shape(axis)), updates, axis);
  }
  Ints places = call.ints_or_zeros(1);
  for (int64_t update = 0; update < std::ssize(places); ++update) {
    int64_t place = 0;
    for (int64_t dim = x.rank(), rest = update, stride = 1; dim-- > 0; stride *= x.shape()[dim]) {
      const int64_t extent = updates.shape()[dim];
      place += stride * wrap_index(dim == axis ? places[update] : rest % extent, x.shape()[dim]);
      rest /= extent;
    }
    places[update] = place;
  }
  return reshape(combined(call, flatten(x), places, flatten(updates)), x.shape());
}

/// Writes each sample's new tokens into its cache.
Tensor tensor_scatter(const Call& call) {
  const int64_t axis = call.axis(call.shape(0).rank(), -2);
  if (axis == 0) refuse("its axis cannot be the batch's");
  const Tensor cache = transpose(call[0], 1, axis);
  const Tensor update = transpose(call.of_rank(1, cache.rank()), 1, axis);
  const int64_t batch = call.table_size({cache.shape(0)});
  const int64_t room = cache.shape(1);
  const Ints starts = call.has(2) ? call.ints_or_zeros(2) : Ints(batch);
  if (std::ssize(starts) != batch || update.shape(0) != batch || update.shape(1) > room) {
    refuse("the update {} or its indices do not fit the cache {}", call[1], call[0]);
  }
  const bool is_circular = call.text("mode", "linear") == "circular";
  Ints places;
  for (int64_t sample = 0; sample < batch; ++sample) {
    const int64_t start = checked("a write index", starts[sample], 0,
                                  is_circular ? kLargestExtent : room - update.shape(1));
    for (int64_t token = 0; token < update.shape(1); ++token)
      places.push_back(sample * room + (start + token) % room);
  }
  const Tensor written = overwritten(call, flatten(cache, 0, 1), places, flatten(update, 0, 1));
  return transpose(reshape(written, cache.shape()), 1, axis);
}

constexpr auto kScattering = std::to_array<Operator>({
    {"ScatterND", 11, "DID", "reduction=none|add|mul|max|min", scatter_tuples},
    {"ScatterElements", 11, "DID", "axis reduction=none|add|mul|max|min", scatter_elements},
    {"Scatter", 9, "DID", "axis", scatter_elements},
    {"TensorScatter", 24, "DDi", "axis mode=linear|circular", tensor_scatter},
});

}  // namespace

Operators scattering_operators() { return kScattering; }

}  // namespace ferrule::onnx
