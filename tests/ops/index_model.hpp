#pragma once

#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

namespace ferrule::test {

using Index = std::vector<int64_t>;

/// A view without strides: for each of its elements in row-major order, the position in the base.
struct IndexModel {
  Index shape;
  Index positions;

  static IndexModel whole(const Index& shape) {
    Index positions(std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()));
    std::iota(positions.begin(), positions.end(), 0);
    return {shape, positions};
  }

  int64_t at(const Index& index) const {
    int64_t number = 0;
    for (size_t dim = 0; dim < shape.size(); ++dim) number = number * shape[dim] + index.at(dim);
    return positions.at(number);
  }

  /// The view whose element at an index is this one's at `source(index)`.
  IndexModel select(const Index& new_shape, const std::function<Index(Index)>& source) const {
    IndexModel view = whole(new_shape);
    for (int64_t& position : view.positions) {
      Index index(new_shape.size());
      for (size_t dim = index.size(); dim-- > 0; position /= new_shape[dim]) {
        index[dim] = position % new_shape[dim];
      }
      position = at(source(index));
    }
    return view;
  }

  IndexModel broadcast(const Index& new_shape) const {
    return select(new_shape, [&](Index index) {
      index.erase(index.begin(), index.end() - std::ssize(shape));
      for (size_t dim = 0; dim < shape.size(); ++dim) {
        if (shape[dim] == 1) index[dim] = 0;
      }
      return index;
    });
  }
};

}  // namespace ferrule::test
