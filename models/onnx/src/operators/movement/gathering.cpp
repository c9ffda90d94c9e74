#include "operators/common.hpp"
#include "operators/movement/places.hpp"

namespace ferrule::onnx {
namespace {

Tensor gather_slices(const Call& call) {
  const Tensor x = call[0];
  const int64_t dim = call.axis(x.rank(), 0);
  if (call.value(1).is_constant() && call.shape(1).empty()) {
    return select(x, dim, wrap_index(call.integer(1), x.shape(dim)));
  }
  const Tensor index = call.indices(1, x.shape(dim));
  const Shape shape =
      joined(joined(part_of(x.shape(), 0, dim), index.shape()), part_of(x.shape(), dim + 1));
  return reshape(index_select(x, flatten(index), dim), shape);
}

Tensor gather_elements(const Call& call) {
  const Tensor x = call[0];
  const int64_t dim = call.axis(x.rank(), 0);
  return gather(x, call.indices(1, x.shape(dim)), dim);
}

Tensor gather_tuples(const Call& call) {
  const Tensor x = call[0];
  const auto [places, indexed] = places_of_tuples(call, call.integer("batch_dims", 0));
  const Shape& index = call.shape(1);
  return reshape(index_select(flatten(x, 0, indexed - 1), call.table(places)),
                 joined(part_of(index, 0, index.rank() - 1), part_of(x.shape(), indexed)));
}

Tensor reverse_sequence(const Call& call) {
  const Tensor x = call[0];
  const int64_t time = wrap_axis(call.integer("time_axis", 0), x.rank());
  const int64_t batch = wrap_axis(call.integer("batch_axis", 1), x.rank());
  const Tensor steps =
      along(arange(call.context(), 0, x.shape(time), 1, DType::i32), time, x.rank());
  const Tensor mirrored = along(call.indices(1, 0), batch, x.rank()) - 1 - steps;
  return gather(x, broadcast(where(ge(mirrored, 0), mirrored, steps), x.shape()), time);
}

constexpr auto kGathering = std::to_array<Operator>({
    {"Gather", 1, "DI", "axis", gather_slices},
    {"GatherElements", 11, "DI", "axis", gather_elements},
    {"GatherND", 11, "DI", "batch_dims", gather_tuples},
    {"ReverseSequence", 10, "DI", "batch_axis=0|1 time_axis=0|1", reverse_sequence},
});

}  // namespace

Operators gathering_operators() { return kGathering; }

}  // namespace ferrule::onnx
