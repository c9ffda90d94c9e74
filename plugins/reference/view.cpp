#include "view.hpp"

namespace reference {
namespace {

int64_t byte_offset_of(const View& view, const Coordinates& position) {
  int64_t offset = view.byte_offset;
  for (int64_t dim = 0; dim < view.rank; ++dim) offset += position[dim] * view.byte_strides[dim];
  return offset;
}

void give_scalar_one_dimension(View& view) {
  if (view.rank > 0) return;
  view.rank = 1;
  view.shape[0] = 1;
}

}  // namespace

View::View(const FerruleTensor& tensor)
    : buffer(static_cast<std::byte*>(tensor.buffer)),
      byte_offset(static_cast<int64_t>(tensor.byte_offset)),
      dtype(tensor.dtype),
      rank(tensor.rank) {
  for (int64_t dim = 0; dim < rank; ++dim) {
    shape[dim] = tensor.shape[dim];
    // Where nothing follows the first element, the stride may be any number, however large.
    byte_strides[dim] = shape[dim] > 1 ? tensor.strides[dim] * ferrule_block_bytes(dtype) : 0;
  }
  give_scalar_one_dimension(*this);
}

int64_t View::element_count() const {
  uint64_t count = 1;  // unsigned, since an empty tensor's other extents may overflow
  for (int64_t dim = 0; dim < rank; ++dim) count *= static_cast<uint64_t>(shape[dim]);
  return static_cast<int64_t>(count);
}

Line View::line(const Coordinates& start, int64_t dim) const {
  return {.buffer = buffer,
          .byte_offset = byte_offset_of(*this, start),
          .byte_stride = byte_strides[dim],
          .size = shape[dim],
          .dtype = dtype};
}

View View::slice(const Coordinates& start, int64_t dim_mask) const {
  View result = *this;
  result.byte_offset = byte_offset_of(*this, start);
  result.rank = 0;
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (((dim_mask >> dim) & 1) == 0) continue;
    result.shape[result.rank] = shape[dim];
    result.byte_strides[result.rank] = byte_strides[dim];
    ++result.rank;
  }
  give_scalar_one_dimension(result);
  return result;
}

View in_blocks(View view) {
  const int64_t block = ferrule_block_elements(view.dtype);
  view.shape[view.last_dim()] = (view.shape[view.last_dim()] + block - 1) / block;
  return view;
}

std::vector<float> read_floats(const View& view) {
  std::vector<float> values(view.element_count());
  size_t next = 0;
  for_each_value(view, [&](double value) { values[next++] = static_cast<float>(value); });
  return values;
}

void write_all(const View& view, const std::vector<double>& values) {
  size_t next = 0;
  for_each_element([&](int64_t i, const Line& row) { row.write(i, values[next++]); }, view);
}

}  // namespace reference
