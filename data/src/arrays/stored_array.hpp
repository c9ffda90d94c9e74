#pragma once

#include <string_view>
#include <vector>

#include "ferrule/shape.hpp"
#include "input_file.hpp"

namespace ferrule::data {

/// A type of number that files hold.
struct ElementType {
  std::string_view name;
  size_t bytes;
  /// What samples become. 8-bit integers stay as they are, and so do 32-bit ones and floats; other
  /// integers become i32 if that holds all of their values, and the rest become f32.
  DType dtype;
  /// Each takes elements in the host's byte order.
  double (*value)(const std::byte* element);
  void (*convert)(std::span<const std::byte> elements, std::byte* converted);
};

/// By a name such as "u8" or "f64". Null if there is none.
const ElementType* find_element_type(std::string_view name);

/// A row-major array that stays in its file. A row is all that shares a first index.
struct StoredArray {
  std::string path;
  Shape shape;
  const ElementType* type = nullptr;
  bool big_endian = false;
  ByteSource source;
  uint64_t offset = 0;
  /// The bytes between one row's end and the next one's start.
  uint64_t gap = 0;

  int64_t rows() const { return shape[0]; }
  Shape row_shape() const { return Shape(std::span(shape.begin() + 1, shape.end())); }

  /// A row of more than kMaxSampleValues is an InputError.
  void check_row_size() const;
  /// Gives consecutive rows as `type->dtype`, as many as fill `converted`.
  void read_rows(int64_t first, std::span<std::byte> converted) const;
  std::vector<double> row_values(int64_t row) const;
  /// Passes over every element, in pieces. `first` counts the elements before a piece.
  void scan(const std::function<void(int64_t first, std::span<const double> values)>& visit) const;
};

}  // namespace ferrule::data
