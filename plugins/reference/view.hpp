#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "ferrule/plugin.h"
#include "numbers.hpp"

// How kernels reach the elements of a strided tensor: line by line.
namespace reference {

/// One number per dimension: a position, a shape or strides.
using Coordinates = std::array<int64_t, FERRULE_MAX_RANK>;

/// The elements of a tensor along one dimension.
struct Line {
  std::byte* buffer;
  int64_t byte_offset;
  int64_t byte_stride;
  int64_t size;
  int32_t dtype;

  std::byte* address(int64_t index) const { return buffer + (byte_offset + index * byte_stride); }
  double read(int64_t index) const { return read_number(address(index), dtype); }
  Exact read_exact(int64_t index) const { return reference::read_exact(address(index), dtype); }
  int64_t read_integer(int64_t index) const {
    return dtype == FERRULE_I64 ? static_cast<int64_t>(read_exact(index))
                                : static_cast<int64_t>(read(index));
  }
  void write(int64_t index, double value) const { write_number(address(index), dtype, value); }
  void write_integer(int64_t index, uint64_t value) const {
    write_wrapped(address(index), dtype, value);
  }
};

/// A tensor in host memory. A scalar appears with the shape [1], so every view has lines.
struct View {
  explicit View(const FerruleTensor& tensor);

  int64_t last_dim() const { return rank - 1; }
  int64_t element_count() const;

  /// The line along `dim` that starts at a position.
  Line line(const Coordinates& start, int64_t dim) const;
  /// A line along the last dimension.
  Line row(const Coordinates& start) const { return line(start, last_dim()); }
  /// The dimensions whose bits are set in `dim_mask`, with the others held at a position.
  View slice(const Coordinates& start, int64_t dim_mask) const;

  std::byte* buffer;
  int64_t byte_offset;
  int32_t dtype;
  int64_t rank;
  Coordinates shape{};
  Coordinates byte_strides{};
};

/// Calls `visit(position)` for each position within the first `rank` extents, in row-major order.
template <typename Visit>
void for_each_position(const Coordinates& shape, int64_t rank, Visit visit) {
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (shape[dim] == 0) return;
  }
  Coordinates position{};
  while (true) {
    visit(position);
    int64_t dim = rank - 1;
    while (dim >= 0 && ++position[dim] == shape[dim]) position[dim--] = 0;
    if (dim < 0) return;
  }
}

/// Calls `visit(start)` for each line along `dim`, empty ones included.
template <typename Visit>
void for_each_line(const View& view, int64_t dim, Visit visit) {
  Coordinates starts = view.shape;
  starts[dim] = 1;
  for_each_position(starts, view.rank, visit);
}

/// Calls `visit(index, rows...)` for each element of views of one shape, in row-major order.
template <typename Visit, typename... Views>
void for_each_element(Visit visit, const View& first, const Views&... others) {
  if (first.element_count() == 0) return;
  const auto visit_rows = [&](const Line& first_row, const auto&... other_rows) {
    for (int64_t i = 0; i < first_row.size; ++i) visit(i, first_row, other_rows...);
  };
  for_each_position(first.shape, first.last_dim(), [&](const Coordinates& start) {
    visit_rows(first.row(start), others.row(start)...);
  });
}

/// Calls `visit(value)` for each element, in row-major order.
template <typename Visit>
void for_each_value(const View& view, Visit visit) {
  for_each_element([&](int64_t i, const Line& row) { visit(row.read(i)); }, view);
}

/// The view with its last dimension counted in blocks.
View in_blocks(View view);

/// The elements of a float tensor, in row-major order.
std::vector<float> read_floats(const View& view);

/// Rounds values in row-major order into a tensor.
void write_all(const View& view, const std::vector<double>& values);

}  // namespace reference
