#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <span>
#include <string>
#include <string_view>

#include "ferrule/plugin.h"

#pragma GCC visibility push(default)
namespace ferrule {

/// f32, f16, bf16, i64, i32, i8, u8, bool_, bits, and from q4_0 to nvfp4, the GGUF block types.
enum class DType : int32_t {
#define FERRULE_ENUMERATOR_(name, NAME, elements, bytes, alignment) name = FERRULE_##NAME,
  FERRULE_DTYPES(FERRULE_ENUMERATOR_)
#undef FERRULE_ENUMERATOR_
};

constexpr bool is_float(DType dtype) {
  return dtype == DType::f32 || dtype == DType::f16 || dtype == DType::bf16;
}
constexpr bool is_integer(DType dtype) {
  return dtype == DType::i32 || dtype == DType::i8 || dtype == DType::u8 || dtype == DType::i64;
}
/// A block is the unit that strides count: one element for floats, integers and bool.
inline int64_t block_elements(DType dtype) {
  return ferrule_block_elements(static_cast<int32_t>(dtype));
}
inline int64_t block_bytes(DType dtype) { return ferrule_block_bytes(static_cast<int32_t>(dtype)); }

std::string to_string(DType dtype);
DType parse_dtype(std::string_view name);
std::ostream& operator<<(std::ostream& stream, DType dtype);

/// Up to eight extents, outermost first.
class Shape {
 public:
  using value_type = int64_t;
  using const_iterator = const int64_t*;

  Shape() = default;
  Shape(std::initializer_list<int64_t> extents);
  explicit Shape(std::span<const int64_t> extents);

  int rank() const { return rank_; }
  size_t size() const { return rank_; }
  bool empty() const { return rank_ == 0; }
  int64_t operator[](size_t dim) const { return extents_[dim]; }
  int64_t& operator[](size_t dim) { return extents_[dim]; }
  const int64_t* begin() const { return extents_.data(); }
  const int64_t* end() const { return extents_.data() + rank_; }
  void push_back(int64_t extent) {
    if (rank_ == FERRULE_MAX_RANK) refuse_another_extent();
    extents_[rank_++] = extent;
  }

  /// The product of the extents. A negative one or an overflow is an error.
  int64_t element_count() const;

  friend bool operator==(const Shape& a, const Shape& b) {
    if (a.rank_ != b.rank_) return false;
    // For so few numbers, a loop is cheaper than the memcmp that std::equal calls.
    for (size_t dim = 0; dim < a.size(); ++dim) {
      if (a[dim] != b[dim]) return false;
    }
    return true;
  }

 private:
  [[noreturn]] void refuse_another_extent() const;

  // Zero from rank_ on, and the whole array may be copied into a FerruleTensor.
  std::array<int64_t, FERRULE_MAX_RANK> extents_{};
  int rank_ = 0;
};

/// A list of dimensions, or one number for each. Negative dimensions count from the end.
using Dims = Shape;

std::string to_string(const Shape& shape);
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

/// The size of a contiguous tensor. A shape that the dtype cannot have is an error.
size_t byte_size(const Shape& shape, DType dtype);

}  // namespace ferrule
#pragma GCC visibility pop
