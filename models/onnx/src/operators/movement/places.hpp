#pragma once

#include "operators/common.hpp"

namespace ferrule::onnx {

/// For GatherND and ScatterND: the row-major place of each tuple of input 1 among the leading
/// dimensions of input 0, and the number of those.
inline std::pair<Ints, int64_t> places_of_tuples(const Call& call, int64_t batch_rank) {
  const Shape& data = call.shape(0);
  const Shape& index = call.shape(1);
  const int64_t length = index.empty() ? 0 : index[index.size() - 1];
  if (batch_rank < 0 || batch_rank >= index.rank() || length < 1 ||
      length > data.rank() - batch_rank ||
      part_of(data, 0, batch_rank) != part_of(index, 0, batch_rank)) {
    refuse("indices of the shape {} do not fit data of the shape {}", index, data);
  }
  call.table_size(part_of(data, 0, batch_rank + length));
  const Ints tuples = call.ints_or_zeros(1);
  const int64_t per_batch = part_of(index, batch_rank, index.rank() - 1).element_count();
  Ints places(tuples.size() / length);
  for (int64_t tuple = 0; tuple < std::ssize(places); ++tuple) {
    int64_t place = tuple / per_batch;
    for (int64_t entry = 0; entry < length; ++entry) {
      const int64_t extent = data[batch_rank + entry];
      place = place * extent + wrap_index(tuples[tuple * length + entry], extent);
    }
    places[tuple] = place;
  }
  return {places, batch_rank + length};
}

}  // namespace ferrule::onnx
